/* Which files came with the operating system, and so are not the user's own code. */
#ifndef RECORDER_BASE_SYSTEM_PATH_H
#define RECORDER_BASE_SYSTEM_PATH_H

#include <stdbool.h>

/* For the path of a program or a library. /usr/local and /opt hold what the user has built or chosen. */
bool system_path_holds(const char *path);

#endif

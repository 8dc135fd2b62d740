/* Tells from a program's file whether the loader will preload libtrace.so into it. */
#ifndef DECODER_BASE_PRELOAD_OBSTACLE_H
#define DECODER_BASE_PRELOAD_OBSTACLE_H

#include <stdbool.h>

/* Why it will not, as a sentence about the program or, for a script, its interpreter; NULL if it will.
 * `is_foreign` says that offering it the library would do harm. The caller frees the text. */
char *preload_obstacle_find(const char *path, bool *is_foreign);

#endif

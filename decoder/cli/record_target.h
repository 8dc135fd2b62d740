/* What `libtrace record` finds out before it runs a program. */
#ifndef DECODER_CLI_RECORD_TARGET_H
#define DECODER_CLI_RECORD_TARGET_H

#include "decoder/base/error.h"

/* libtrace.so beside this command or in its prefix's library folder. The caller frees the path. */
char *record_find_library(struct error *error);

/* Why the loader will not preload into this program, or into its interpreter if it is a script; NULL if it
 * will. `is_foreign` says that offering it the library would do harm. The caller frees the text. */
char *record_find_obstacle(const char *path, bool *is_foreign);

#endif

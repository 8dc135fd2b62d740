/* Which modules are rewritten: those that LIBTRACE_MODULES and LIBTRACE_PROJECT both allow, or with neither,
 * all but the system's libraries. */
#ifndef PRELOAD_REWRITE_SELECTION_SELECTION_H
#define PRELOAD_REWRITE_SELECTION_SELECTION_H

#include <stdbool.h>

/* `globs` is a comma-separated list, or NULL. Each is tried on the whole path and on the file's name.
 * The recording is told which globs matched, and which system libraries were skipped. */
bool selection_includes(const char *globs, const char *path, bool is_executable);

/* Whether the recorder's own hooks run this module's code, which must then never call them. */
bool selection_is_runtime(const char *path);

#endif

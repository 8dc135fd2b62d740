/* Whether a module was built from the sources in LIBTRACE_PROJECT. Its debug information says so, wherever
 * the file lies. Where that cannot be read, the module is taken: reports leave out the sources of others, but
 * could not make up for counts that were never taken. */
#ifndef PRELOAD_REWRITE_SELECTION_PROJECT_H
#define PRELOAD_REWRITE_SELECTION_PROJECT_H

#include <stdbool.h>

/* Both paths are absolute. Block signals first. */
bool project_built(const char *project, const char *module_file);

#endif

/* The source files that a module's DWARF names, from the first entry of each unit and the header of its line
 * table. libdw cannot serve here: it allocates, and its symbols would reach the target. */
#ifndef PRELOAD_REWRITE_SELECTION_DEBUG_SOURCES_H
#define PRELOAD_REWRITE_SELECTION_DEBUG_SOURCES_H

#include "preload/rewrite/selection/debug_file.h"

/* Each part is absolute, or relative to the one before it. None is NULL. */
struct debug_source {
    const char *build_folder, *folder, *name;
};

typedef bool debug_source_test(const struct debug_source *source, void *context);

enum debug_search { DEBUG_SOURCE_FOUND, DEBUG_SOURCE_ABSENT, DEBUG_SOURCES_UNREADABLE };

/* Stops at the first source that passes. Of the files that a unit has in one folder, one may stand for all.
 */
enum debug_search debug_sources_search(const struct debug_file *file, debug_source_test *test, void *context);

#endif

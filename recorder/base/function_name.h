/* Functions' names as people type them, read the same way by the library and the command. Allocates nothing.
 */
#ifndef RECORDER_BASE_FUNCTION_NAME_H
#define RECORDER_BASE_FUNCTION_NAME_H

#include <stdbool.h>
#include <stddef.h>

/* Up to the suffixes of versions and of the compiler's copies, as in "parse.isra.0". Not for "". */
size_t function_name_symbol_length(const char *symbol);

enum { FUNCTION_NAME_GROWTH = 4 };

/* A demangled name without template arguments, parameters and return type. `short_name` needs that many
 * bytes more than `function` has letters. */
void function_name_shorten(const char *function, char *short_name);

/* "int app::Cache<int>::get(int)" matches as it stands, as "app::Cache<>::get" and "app::Cache::get", and as
 * those without their outer scopes. `scratch` has room for `short_name`. */
bool function_name_matches(const char *glob, const char *function, const char *short_name, char *scratch);

#endif

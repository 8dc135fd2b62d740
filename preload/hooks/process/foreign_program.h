/* Programs that cannot take this library, told from their first bytes before they start. */
#ifndef PRELOAD_HOOKS_PROCESS_FOREIGN_PROGRAM_H
#define PRELOAD_HOOKS_PROCESS_FOREIGN_PROGRAM_H

#include <stdbool.h>

#include "recorder/base/preloadable.h"

/* A name without a slash is looked for along PATH. */
enum program_kind foreign_program_kind(const char *program);

/* Whether valgrind's launcher is starting a tool, such as memcheck-amd64-linux, which would load the library
 * into the program. The tool would then replace our malloc, and report on our code and descriptors. */
bool foreign_program_is_valgrind(const char *program, char *const *environment);

#endif

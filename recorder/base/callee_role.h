/* Knows the functions that compilers call from code of their own making. The library asks about a module's
 * imports, and the command about its symbol table. */
#ifndef RECORDER_BASE_CALLEE_ROLE_H
#define RECORDER_BASE_CALLEE_ROLE_H

#include "recorder/format/coverage_records.h"

/* `symbol` is as the linker spells it. */
enum callee_role callee_role_of(const char *symbol);

#endif

/* The runtimes whose scripts we cannot see, and what a report says about them. */
#ifndef PRELOAD_SCRIPT_OTHER_RUNTIMES_H
#define PRELOAD_SCRIPT_OTHER_RUNTIMES_H

#include "recorder/elf/module.h"

struct other_runtime;

/* NULL unless the symbol is the sign of one. */
const struct other_runtime *other_runtime_of_symbol(const char *symbol);

void other_runtime_note(const struct other_runtime *runtime, const struct loaded_module *module);

/* Where scripts are not recorded: notes a runtime whose native stacks alone would mislead. */
void other_runtime_note_exported(const struct loaded_module *module);

#endif

/* Tells the interpreter's native code from its host's, so that stacks can leave it out. */
#ifndef PRELOAD_SCRIPT_PYTHON_OWN_CODE_H
#define PRELOAD_SCRIPT_PYTHON_OWN_CODE_H

#include "recorder/elf/module.h"

/* From an observer's module_loaded. */
void python_own_code_find(const struct loaded_module *module);

bool python_own_code_holds(uintptr_t address);

#endif

/* Takes up a CPython, before it starts or while it runs. One that is not recognised is left as it is, with a
 * note. */
#ifndef PRELOAD_SCRIPT_PYTHON_PYTHON_H
#define PRELOAD_SCRIPT_PYTHON_PYTHON_H

#include "preload/script/python/interpreter.h"
#include "recorder/modules/module_symbols.h"

/* Gathers what a module's symbols show. Start from zero. */
void python_sighting_add(struct python_api *sighting, const struct module_symbol *symbol);

/* From an observer's module_loaded, and again at each attach. The module may be no Python. */
void python_attach(const struct loaded_module *module, struct python_api *sighting);

/* Takes back what python_attach did to a running interpreter. */
void python_detach(void);

void python_module_unloaded(const struct loaded_module *module);
void python_forked(void);

#endif

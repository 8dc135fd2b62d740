/* Gives each selected module what this processor has for it: probes, or a sentence that says what cannot be
 * done. */
#ifndef PRELOAD_REWRITE_AARCH64_MEASURED_MODULES_H
#define PRELOAD_REWRITE_AARCH64_MEASURED_MODULES_H

#include "recorder/elf/module.h"

/* Does nothing if the settings do not ask for it, or the module has probes. Call it only as an observer's
 * module_loaded is called. */
void measure_module(struct loaded_module *module);

#endif

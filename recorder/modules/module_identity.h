/* Reads what a loaded module is from its image in memory: its extent, path and build. */
#ifndef RECORDER_MODULES_MODULE_IDENTITY_H
#define RECORDER_MODULES_MODULE_IDENTITY_H

#include <dlfcn.h>

#include "recorder/elf/module.h"

/* Fills in what the loader's answer leads to. The path is from memory_copy_text. False without memory. */
bool module_identify(struct loaded_module *module, const struct dl_find_object *object);

uint64_t module_hash_contents(const struct loaded_module *module);

#endif

/* An allocator in a shared library: the references to its entries are rebound. */
#ifndef PRELOAD_HOOKS_HEAP_SHARED_ALLOCATOR_H
#define PRELOAD_HOOKS_HEAP_SHARED_ALLOCATOR_H

#include "recorder/elf/module.h"

/* The entries with an index from `first` to before `end`. */
void allocator_rebind_library(const struct loaded_module *module, size_t first, size_t end);

void allocator_rebind_c_library(const struct loaded_module *module);

#endif

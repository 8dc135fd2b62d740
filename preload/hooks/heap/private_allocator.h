/* An allocator that its own module calls directly: its entries are patched. */
#ifndef PRELOAD_HOOKS_HEAP_PRIVATE_ALLOCATOR_H
#define PRELOAD_HOOKS_HEAP_PRIVATE_ALLOCATOR_H

#include "recorder/elf/module.h"

/* Neither does anything for a module without one. The second is for one that comes after the C library. */
void allocator_patch_executable(const struct loaded_module *module);
void allocator_patch_private(const struct loaded_module *module);

/* For `libtrace attach`: a library's exported entries with these indexes, where no other module has them. */
void allocator_patch_library(const struct loaded_module *module, size_t first, size_t end);

/* The command has found none of ATTACH_ALLOCATOR_SIGNS in the executable, which spares the search. */
void allocator_rule_out_hidden(void);

#endif

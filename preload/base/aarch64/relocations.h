/* The processor's kinds of dynamic relocation. */
#ifndef PRELOAD_BASE_AARCH64_RELOCATIONS_H
#define PRELOAD_BASE_AARCH64_RELOCATIONS_H

#include <elf.h>
#include <stdbool.h>

/* Whether it fills a word with a symbol's address. */
static inline bool relocation_stores_symbol(unsigned type)
{
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
}

#endif

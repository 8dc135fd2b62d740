/* The processor's kinds of dynamic relocation. */
#ifndef PRELOAD_BASE_X86_64_RELOCATIONS_H
#define PRELOAD_BASE_X86_64_RELOCATIONS_H

#include <elf.h>
#include <stdbool.h>

/* Whether it fills a word with a symbol's address. */
static inline bool relocation_stores_symbol(unsigned type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

#endif

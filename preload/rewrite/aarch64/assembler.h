/* Writes the few instructions of stubs and trampolines, where they will run. Each returns the end of its
 * code. */
#ifndef PRELOAD_REWRITE_AARCH64_ASSEMBLER_H
#define PRELOAD_REWRITE_AARCH64_ASSEMBLER_H

#include "a64.h"

enum { FAR_JUMP_WORDS = 4, MOVED_MAX_WORDS = 4 };

/* Changes x16, as a linker's veneer may. */
uint32_t *assemble_far_jump(uint32_t *code, const void *target);

/* Does what the instruction would at `address`, and goes on where it would. A call gets its own return
 * address. NULL for the few that cannot be moved. */
uint32_t *assemble_moved(uint32_t *code, uint32_t instruction, uintptr_t address);

#endif

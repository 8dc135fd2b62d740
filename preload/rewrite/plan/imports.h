/* Which symbol a call or jump reaches through the PLT or the GOT. */
#ifndef PRELOAD_REWRITE_PLAN_IMPORTS_H
#define PRELOAD_REWRITE_PLAN_IMPORTS_H

#include "preload/rewrite/analysis/program.h"

/* Fills the program's `imports`, unless that has been done. */
void imports_read(struct program *program);

/* NULL for any other word of the module. */
struct import *imports_at_slot(const struct program *program, uintptr_t slot);

/* The slot that a stub of the PLT jumps through, or 0 for other code. */
uintptr_t imports_slot_of_stub(const struct program *program, uint32_t offset);

/* What a block's last instruction calls or jumps to, or NULL. */
struct import *imports_of_block(const struct program *program, const struct block *block);

#endif

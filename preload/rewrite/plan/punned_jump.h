/* A punned jump is a long jump at a site with fewer than five free bytes. The rest of its operand is the
 * bytes that follow, which must stay as they are, so they decide where it lands. A page is mapped there, with
 * a trampoline that goes on to the copy. With two free bytes:
 *
 *   before   5b 5d | 48 89 c7     pop %rbx; pop %rbp | code that still runs
 *   after    e9 a0 | 48 89 c7     jmp by 0xc78948a0, of which only the a0 was ours to choose */
#ifndef PRELOAD_REWRITE_PLAN_PUNNED_JUMP_H
#define PRELOAD_REWRITE_PLAN_PUNNED_JUMP_H

#include "preload/rewrite/analysis/program.h"
#include "preload/rewrite/instructions/assembler.h"

/* Sets the site's punned_distance. The sites that follow it must be planned already. */
bool punned_jump_plan(struct program *program, struct site *site);

/* Gives up all trampolines. */
void punned_jumps_forget(struct program *program);

static inline uint8_t *trampoline_address(const struct program *program, const struct site *site)
{
    return (uint8_t *)((uintptr_t)program->base + site->offset + LONG_JUMP_SIZE + site->punned_distance);
}

/* The bytes of a site that does not jump straight to the copy. Returns their number. */
size_t site_indirect_bytes(const struct site *site, uint8_t bytes[LONG_JUMP_SIZE]);

#endif

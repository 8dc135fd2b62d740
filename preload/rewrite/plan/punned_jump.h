/* A long jump where there is no room for one. Its operand overlaps the bytes that follow, so they decide
 * where it lands; a page is mapped there, with a relay that goes on to the copy. */
#ifndef PRELOAD_REWRITE_PLAN_PUNNED_JUMP_H
#define PRELOAD_REWRITE_PLAN_PUNNED_JUMP_H

#include "preload/rewrite/analysis/program.h"
#include "preload/rewrite/instructions/assembler.h"

/* Sets the site's relay_distance. The sites that follow it must be settled. */
bool relay_plan(struct program *program, struct site *site);

/* Gives up all relays. */
void relay_forget(struct program *program);

static inline uint8_t *relay_address(const struct program *program, const struct site *site)
{
    return (uint8_t *)((uintptr_t)program->base + site->place + LONG_JUMP_SIZE + site->relay_distance);
}

/* The bytes of a site that does not jump straight to the copy. Returns their number. */
size_t site_indirect_bytes(const struct site *site, uint8_t bytes[LONG_JUMP_SIZE]);

#endif

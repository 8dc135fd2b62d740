/* Divides functions into blocks, and chooses the instruction of each that a probe replaces: its first, or the
 * one after a landing pad.
 *
 * Jump tables are not read. In a function with an indirect jump, each instruction is a block of its own, and
 * is *joined* to the one before if that can only run on into it. One probe that fires then serves for the
 * rest. */
#ifndef PRELOAD_REWRITE_AARCH64_BLOCK_PLAN_H
#define PRELOAD_REWRITE_AARCH64_BLOCK_PLAN_H

#include "preload/rewrite/aarch64/code_map.h"
#include "recorder/hits/hit_module.h"

struct probe_site {
    uint32_t offset; /* 0 if the block has no probe */
    bool is_joined;
};

/* Two parallel lists, by address. */
struct block_plan {
    LIST(struct hit_block) blocks;
    LIST(struct probe_site) sites;
};

/* Plans all functions that are not refused. False if there is no memory. Deinitialise it in any case. */
bool block_plan_init(struct block_plan *plan, const struct code_map *map);
void block_plan_deinit(struct block_plan *plan);

#endif

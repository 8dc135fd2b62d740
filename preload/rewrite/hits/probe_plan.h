/* Chooses how each block that has just been analysed is watched. It gets the first of these that fits:
 *
 *   no probe       it cannot fault, and leads only to blocks that nothing else leads to
 *   a long jump    over five of its bytes, or of the padding after it
 *   a short jump   to an island in padding
 *   a short jump   to an island in a *host*: ten bytes or more nearby, which run from a trampoline from then
 * on
 *   an edge        the only jump to the block leads to the stub, or to such an island
 *
 * Code that has not run yet would be cheaper room for islands. But it has to be put back one day, and a
 * thread that was preempted on the island would then wake up in it. */
#ifndef PRELOAD_REWRITE_HITS_PROBE_PLAN_H
#define PRELOAD_REWRITE_HITS_PROBE_PLAN_H

#include "preload/rewrite/analysis/analysis.h"
#include "recorder/hits/hit_module.h"

enum probe_form {
    FORM_NONE,
    FORM_LONG_JUMP,
    FORM_CALL, /* a call across two cache lines: only its operand can be changed at once */
    FORM_SHORT_JUMP,
    FORM_EDGE, /* `site` is the byte before the operand of the one jump that leads to the block */
};

struct planned_probe {
    uint32_t site;
    uint32_t island;
    uint8_t form;
    bool has_island;
    uint8_t host_size; /* 0 if the island is in padding; else the host starts a long jump before it */
};

/* Both lists are parallel to program->blocks. */
struct probe_plan {
    LIST(struct hit_block) blocks;
    LIST(struct planned_probe) probes;
    bool may_move_code;
};

/* False if there is no memory. */
bool probe_plan_make(struct probe_plan *plan, struct program *program);

/* The size of the first instructions of a function that cover a long jump, or 0 if they cannot be moved. */
uint32_t probe_plan_entry_size(struct program *program, const struct function *function);

/* Keeps hosts away from these bytes. */
void probe_plan_reserve(struct program *program, uint32_t offset, uint32_t size);

#endif

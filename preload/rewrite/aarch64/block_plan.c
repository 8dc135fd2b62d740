#include "preload/rewrite/aarch64/block_plan.h"

#include "a64.h"

enum { EXCLUSIVE_MAX_LENGTH = 32 };

/* What is known on the way through a function. */
struct pass {
    const struct code_map *map;
    const struct mapped_function *function;
    uint32_t offset;
    bool is_reached; /* by running on from the instruction before */
    unsigned
        exclusive_left; /* not 0 between an exclusive load and its store, which a probe would make fail */
};

static bool is_call(uint32_t instruction)
{
    return a64_is_call(instruction) || a64_is_indirect_call(instruction);
}

static bool never_runs_on(uint32_t instruction)
{
    return a64_is_jump(instruction) || (a64_is_indirect(instruction) && !is_call(instruction));
}

/* Also svc, brk and their kin. */
static bool may_leave(uint32_t instruction)
{
    return a64_is_jump(instruction) || a64_is_call(instruction) || a64_is_branch(instruction) ||
           a64_is_indirect(instruction) || instruction >> 24 == 0xd4;
}

static uint32_t take_instruction(struct pass *pass)
{
    enum { EXCLUSIVE_LOAD = 1 << 22 };
    uint32_t instruction = code_map_instruction(pass->map, pass->offset);
    pass->offset += A64_SIZE;
    pass->exclusive_left -= pass->exclusive_left > 0;
    /* Without casp, which has the form of a pair of 32 bits or less. */
    if ((instruction & 0x3f800000) == 0x08000000 && (instruction & 0x80200000) != 0x00200000)
        pass->exclusive_left = instruction & EXCLUSIVE_LOAD ? EXCLUSIVE_MAX_LENGTH : 0;
    if (never_runs_on(instruction)) {
        pass->is_reached = false;
        pass->exclusive_left = 0;
    }
    return instruction;
}

static bool ends_block(const struct pass *pass, uint32_t last)
{
    if (pass->offset == pass->function->end || code_map_is_target(pass->map, pass->offset))
        return true;
    return !pass->exclusive_left &&
           (may_leave(last) || (pass->function->has_indirect_jump && !a64_is_landing_pad(last)));
}

static bool leaves_function(const struct pass *pass, uint32_t last)
{
    uintptr_t start = pass->map->module->start;
    uintptr_t target = a64_target(last, start + pass->offset - A64_SIZE) - start;
    return a64_is_jump(last) && (target < pass->function->start || target >= pass->function->end);
}

/* Words that nothing is seen to reach get no probe, as they may be data. */
static void plan_block(struct block_plan *plan, struct pass *pass)
{
    struct hit_block block = {.start = pass->offset};
    bool is_target = code_map_is_target(pass->map, block.start);
    struct probe_site site = {.is_joined =
                                  !is_target && pass->is_reached &&
                                  !may_leave(code_map_instruction(pass->map, block.start - A64_SIZE))};
    bool is_code = pass->is_reached |= is_target || pass->function->has_indirect_jump, is_padding = !is_code;
    uint32_t last;
    do {
        bool may_probe = is_code && !site.offset && !pass->exclusive_left;
        last = take_instruction(pass);
        is_padding &= last == A64_NOP;
        if (may_probe && !a64_is_landing_pad(last))
            site.offset = pass->offset - A64_SIZE;
    } while (!ends_block(pass, last));
    if (is_padding)
        return;
    block.end = pass->offset;
    block.flags = is_call(last) || leaves_function(pass, last) ? BLOCK_ENDS_IN_CALL : 0;
    if (site.offset)
        block.flags |= BLOCK_ADDS_COUNTER;
    else if (block.start == pass->function->start && block.end < pass->function->end)
        block.flags |= BLOCK_ADDS_NEXT; /* a landing pad, and then the head of a loop */
    LIST_ADD(plan->blocks, block.start, block.end, 0, block.flags);
    LIST_ADD(plan->sites, site.offset, site.is_joined);
}

bool block_plan_init(struct block_plan *plan, const struct code_map *map)
{
    *plan = (struct block_plan){0};
    FOR_EACH(function, map->functions)
    {
        struct pass pass = {.map = map, .function = function, .offset = function->start};
        while (!function->refusal && pass.offset < function->end)
            plan_block(plan, &pass);
    }
    return !plan->blocks.memory.failed && !plan->sites.memory.failed;
}

void block_plan_deinit(struct block_plan *plan)
{
    LIST_FREE(plan->blocks);
    LIST_FREE(plan->sites);
}

#include "preload/rewrite/hits/probe_plan.h"

#include "preload/rewrite/hits/live_code.h"
#include "preload/rewrite/instructions/assembler.h"

enum { HOST_SIZE = 2 * LONG_JUMP_SIZE, FUNCTION_ALIGNMENT = 16 };

struct planner {
    struct probe_plan *plan;
    struct program *program;
    const struct function *function;
    bool has_frame_pointer;
    bool may_take_host;
};

static struct planned_probe *probe_of(const struct planner *planner, const struct block *block)
{
    return &planner->plan->probes.items[block - planner->program->blocks.items];
}

static struct hit_block *record_of(const struct planner *planner, const struct block *block)
{
    return &planner->plan->blocks.items[block - planner->program->blocks.items];
}

static bool has_frame_pointer(const struct program *program, const struct function *function)
{
    const uint8_t *code = program->code + function->start;
    code += memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    return memcmp(code, "\x55\x48\x89\xe5", 4) == 0;          /* push %rbp; mov %rsp, %rbp */
}

static bool may_fault(const struct planner *planner, struct instruction instruction)
{
    return instruction.may_fault && !(instruction.faults_only_on_frame && planner->has_frame_pointer);
}

static void set_free(struct program *program, uint32_t start, uint32_t end, bool is_free)
{
    for (uint32_t offset = start; offset < end; offset++)
        program->marks[offset] = (program->marks[offset] & ~MARK_FREE) | (is_free ? MARK_FREE : 0);
}

/* A tracer may put a breakpoint on a USDT probe point. */
static uint32_t usable_end(const struct block *block)
{
    return block->end - (block->ends_in_probe ? block->last_size : 0);
}

static bool splits_cache_line(const struct program *program, uint32_t offset)
{
    return (uintptr_t)(program->base + offset + 1) % CACHE_LINE_SIZE == 0;
}

/* Where a jump of this size can go, or NOWHERE. That is rather not on an instruction of one byte, where it
 * could not be put back among running threads; and not after one that may fault, as the block has begun by
 * then. */
static uint32_t find_site(const struct planner *planner, const struct block *block, uint32_t end,
                          uint32_t size)
{
    uint32_t found = NOWHERE;
    for (uint32_t offset = block->start; offset < usable_end(block) && offset + size <= end;) {
        struct instruction instruction = program_decode(planner->program, offset, block->end);
        bool keeps_opcode = size == LONG_JUMP_SIZE && instruction.size == size &&
                            (instruction.kind == KIND_JUMP || instruction.kind == KIND_CALL);
        if (keeps_opcode || !splits_cache_line(planner->program, offset)) {
            if (instruction.size > 1)
                return offset;
            found = found == NOWHERE ? offset : found;
        }
        if (may_fault(planner, instruction) && found != NOWHERE)
            break;
        offset += instruction.size;
    }
    return found;
}

static void choose_site(const struct planner *planner, const struct block *block, uint32_t padding_end)
{
    struct program *program = planner->program;
    struct planned_probe *probe = probe_of(planner, block);
    uint32_t end = block->ends_in_probe ? usable_end(block) : padding_end, size = LONG_JUMP_SIZE;
    set_free(program, block->end, padding_end, true);
    *probe = (struct planned_probe){.site = find_site(planner, block, end, size), .form = FORM_LONG_JUMP};
    if (probe->site == NOWHERE)
        *probe = (struct planned_probe){.site = find_site(planner, block, end, size = SHORT_JUMP_SIZE),
                                        .form = FORM_SHORT_JUMP};
    if (probe->site == NOWHERE)
        probe->form = FORM_NONE;
    else if (splits_cache_line(program, probe->site) && program->code[probe->site] != OPCODE_LONG_JUMP)
        probe->form = FORM_CALL;
    if (probe->form)
        set_free(program, probe->site, probe->site + size, false);
}

static bool reaches(const struct planned_probe *probe, uint32_t island)
{
    int64_t distance = (int64_t)island - (probe->site + SHORT_JUMP_SIZE);
    return distance == (int8_t)distance;
}

static bool find_padding(struct program *program, struct planned_probe *probe)
{
    uint32_t from = probe->site + SHORT_JUMP_SIZE, run = 0;
    for (uint32_t offset = from > -INT8_MIN ? from + INT8_MIN : 0; offset < from + INT8_MAX + LONG_JUMP_SIZE;
         offset++) {
        run = program->marks[offset] & MARK_FREE ? run + 1 : 0;
        if (run == LONG_JUMP_SIZE) {
            probe->island = offset + 1 - LONG_JUMP_SIZE;
            set_free(program, probe->island, offset + 1, false);
            return true;
        }
    }
    return false;
}

/* Sets the island in a block, if it has a host within reach. Its own probe may stand on the host's start. */
static bool find_host_in(const struct planner *planner, const struct block *block,
                         struct planned_probe *probe)
{
    uint32_t start = block->start, own_site = probe_of(planner, block)->site;
    for (uint32_t offset = start; offset < usable_end(block);) {
        struct instruction instruction = program_decode(planner->program, offset, block->end);
        if (offset == own_site || !reaches(probe, start + LONG_JUMP_SIZE))
            start = offset;
        bool is_movable = instruction.kind < KIND_UNMOVABLE && !may_fault(planner, instruction) &&
                          planner->program->marks[offset] & MARK_INSTRUCTION;
        offset += instruction.size;
        if (!is_movable) {
            start = offset;
        } else if (offset - start >= HOST_SIZE && reaches(probe, start + LONG_JUMP_SIZE)) {
            probe->island = start + LONG_JUMP_SIZE;
            probe->host_size = (uint8_t)(offset - start);
            return true;
        }
    }
    return false;
}

/* A host costs two jumps each time that it runs. So the best is before a call that does not return, and the
 * next best before any call, which costs more itself. Code that looks built for speed has no other. */
static unsigned rank_as_host(const struct planner *planner, const struct block *block)
{
    if (kind_is_call(block->last_kind))
        return 2 + !block->has_next;
    return planner->has_frame_pointer || planner->function->start % FUNCTION_ALIGNMENT != 0;
}

/* `own` is the block that holds the site. */
static bool find_host(const struct planner *planner, const struct block *own, struct planned_probe *probe)
{
    const struct block *first = planner->program->blocks.items + planner->function->first_block;
    const struct block *end = first + planner->function->block_count, *block = own;
    while (block > first && block[-1].end + -INT8_MIN > probe->site)
        block--;
    for (unsigned best = 0; block < end && block->start < probe->site + INT8_MAX; block++)
        if (rank_as_host(planner, block) > best && find_host_in(planner, block, probe))
            best = rank_as_host(planner, block);
    if (probe->host_size)
        probe_plan_reserve(planner->program, probe->island - LONG_JUMP_SIZE, probe->host_size);
    return probe->host_size;
}

static bool find_island(const struct planner *planner, const struct block *own, struct planned_probe *probe)
{
    return probe->has_island = find_padding(planner->program, probe) ||
                               (planner->may_take_host && find_host(planner, own, probe));
}

static const struct block *only_jump_to(const struct planner *planner, const struct block *block)
{
    const struct program *program = planner->program;
    if (block->predecessors != 1 || block_is_resumed(program, block) ||
        block->start == planner->function->start)
        return NULL;
    FOR_EACH_BLOCK(from, program, planner->function)
    if (from->taken == (uint32_t)(block - program->blocks.items))
        return from;
    return NULL;
}

static uint32_t end_of_own_jump(const struct planned_probe *probe)
{
    if (probe->form == FORM_LONG_JUMP || probe->form == FORM_CALL)
        return probe->site + LONG_JUMP_SIZE;
    return probe->form == FORM_SHORT_JUMP ? probe->site + SHORT_JUMP_SIZE : 0;
}

static struct planned_probe plan_edge(const struct planner *planner, const struct block *block)
{
    const struct block *from = only_jump_to(planner, block);
    struct planned_probe none = {.site = NOWHERE};
    if (!from)
        return none;
    uint32_t size = from->last_size < LONG_JUMP_SIZE ? 1 : sizeof(int32_t), operand = from->end - size;
    if (end_of_own_jump(probe_of(planner, from)) > operand ||
        (uintptr_t)(planner->program->base + operand) % CODE_FETCH_SIZE + size > CODE_FETCH_SIZE)
        return none;
    struct planned_probe probe = {.site = operand - 1, .form = FORM_EDGE};
    return size > 1 || find_island(planner, from, &probe) ? probe : none;
}

static bool tells_of(const struct planner *planner, const struct block *block, const struct block *from)
{
    return block > from && block->function == from->function && block->predecessors == 1 &&
           !block_is_resumed(planner->program, block) &&
           record_of(planner, block)->flags & (BLOCK_ADDS_COUNTER | BLOCK_ADDS_NEXT | BLOCK_ADDS_TAKEN);
}

static bool block_may_fault(const struct planner *planner, const struct block *block)
{
    for (uint32_t offset = block->start; block->may_fault && offset < block->end;) {
        struct instruction instruction = program_decode(planner->program, offset, block->end);
        if (may_fault(planner, instruction))
            return true;
        offset += instruction.size;
    }
    return false;
}

/* Only backward, from later blocks: that stays true wherever the process is killed. */
static unsigned inferred_terms(const struct planner *planner, const struct block *block)
{
    const struct block *taken =
        block->taken == NOWHERE ? NULL : &planner->program->blocks.items[block->taken];
    bool goes_on = block->last_kind == KIND_BRANCH;
    if (!taken || (!goes_on && block->last_kind != KIND_JUMP) || !tells_of(planner, taken, block) ||
        (goes_on && !(block->has_next && tells_of(planner, block + 1, block))) ||
        block->start == planner->function->start || block_may_fault(planner, block))
        return 0;
    return BLOCK_ADDS_TAKEN | (goes_on ? BLOCK_ADDS_NEXT : 0);
}

/* False, and nothing has changed, if it finds no place. */
static bool place(const struct planner *planner, const struct block *block, struct planned_probe *probe)
{
    if (probe->form && (probe->form != FORM_SHORT_JUMP || find_island(planner, block, probe)))
        return true;
    struct planned_probe edge = plan_edge(planner, block);
    if (edge.form)
        *probe = edge;
    return edge.form;
}

static void plan_block(const struct planner *planner, const struct block *block)
{
    struct planned_probe *probe = probe_of(planner, block);
    unsigned terms = inferred_terms(planner, block);
    struct planner with_hosts = *planner;
    with_hosts.may_take_host = planner->plan->may_move_code;
    if (terms || !(place(planner, block, probe) || place(&with_hosts, block, probe)))
        probe->form = FORM_NONE;
    *record_of(planner, block) = (struct hit_block){
        .start = block->start,
        .end = block->end,
        .taken = terms ? block->taken - (uint32_t)(block - planner->program->blocks.items) : 0,
        .flags = terms | (probe->form ? BLOCK_ADDS_COUNTER : 0) |
                 (block_ends_in_call(planner->program, block) ? BLOCK_ENDS_IN_CALL : 0)};
}

static void plan_function(struct probe_plan *plan, struct program *program, const struct function *function)
{
    struct planner planner = {plan, program, function, has_frame_pointer(program, function), false};
    const struct block *first = &program->blocks.items[function->first_block];
    const struct block *last = first + function->block_count - 1;
    uint32_t padding_end = blocks_padding_end(program, function);
    for (const struct block *block = first; block <= last; block++)
        choose_site(&planner, block, block < last ? block[1].start : padding_end);
    for (uint32_t i = function->block_count; i-- > 0;)
        plan_block(&planner, first + i);
    set_free(program, function->start, padding_end, false);
}

bool probe_plan_make(struct probe_plan *plan, struct program *program)
{
    if (!LIST_RESERVE(plan->blocks, program->blocks.count) ||
        !LIST_RESERVE(plan->probes, program->blocks.count))
        return false;
    FOR_EACH_FUNCTION(function, program)
    if (function_is_rewritten(program, function))
        plan_function(plan, program, function);
    return true;
}

uint32_t probe_plan_entry_size(struct program *program, const struct function *function)
{
    uint32_t offset = function->start;
    while (offset < function->start + LONG_JUMP_SIZE) {
        struct instruction instruction = program_decode(program, offset, function->end);
        if (!instruction.size || instruction.kind >= KIND_UNMOVABLE)
            return 0;
        offset += instruction.size;
    }
    return offset - function->start;
}

void probe_plan_reserve(struct program *program, uint32_t offset, uint32_t size)
{
    for (uint32_t end = offset + size; offset < end; offset++)
        program->marks[offset] &= ~MARK_INSTRUCTION;
}

/* The second pass over the instructions: basic blocks, the edges between them, and live status flags. */
#include "preload/rewrite/analysis.h"

enum { STARTS_BLOCK = MARK_LEADER | MARK_LABEL | MARK_CASE | MARK_LANDING };

static struct block read_block(struct program *program, const struct function *function, uint32_t start)
{
    struct block block = {.start = start,
                          .end = start,
                          .function = function_number(program, function),
                          .taken = NOWHERE,
                          .counter = NOWHERE};
    unsigned reads = 0, kills = 0, may_fault = 0, sums = 0;
    struct instruction instruction;
    do {
        instruction = program_decode(program, block.end, function->end);
        reads |= instruction.reads & ~kills;
        kills |= instruction.kills;
        may_fault |= instruction.may_fault;
        sums = instruction_track_sums(instruction, sums);
        block.end += instruction.size;
    } while (!kind_ends_block(instruction.kind) && block.end < function->end &&
             !(program->marks[block.end] & STARTS_BLOCK));
    block.last_size = instruction.size;
    block.last_kind = instruction.kind;
    block.live = block.reads = reads;
    block.kills = kills;
    block.may_fault = may_fault;
    block.adds_target = instruction.kind == KIND_INDIRECT_JUMP && sums >> instruction.first_register & 1;
    return block;
}

/* Passes the filling that nothing reaches. A call that does not return may be followed by int3. */
static uint32_t skip_padding(struct program *program, const struct function *function, uint32_t place,
                             bool after_call)
{
    while (place < function->end && !(program->marks[place] & STARTS_BLOCK)) {
        struct instruction instruction = program_decode(program, place, function->end);
        if (instruction.kind != KIND_BREAKPOINT && (after_call || instruction.kind != KIND_NOP))
            break;
        place += instruction.size;
    }
    return place;
}

static void add_block(struct program *program, struct block block)
{
    uint32_t *indexed = &program->block_index[block.start / BLOCK_INDEX_GRAIN];
    if (!LIST_RESERVE(program->blocks, 1))
        return;
    program->blocks.items[program->blocks.count++] = block;
    if (!*indexed)
        *indexed = program->blocks.count;
}

/* Code that nothing known leads to is most often dead. But it may be reached by arithmetic, and
 * then other places may be too. */
static void judge_orphan(struct program *program, const struct function *function, uint32_t place)
{
    struct function *owner = function_owner(program, function);
    if (!owner->jumps_indirectly || program_decode(program, place, function->end).kind == KIND_TRAP)
        return;
    if (owner->takes_label || owner->table_registers)
        function_refuse(owner, REFUSAL_UNKNOWN_JUMP);
    program->marks[place] |= MARK_LABEL;
    owner->has_cases = true;
}

static void cut_function(struct program *program, struct function *function)
{
    function->first_block = program->blocks.count;
    bool follows_call = false;
    for (uint32_t place = function->start; place < function->end;) {
        struct block block = read_block(program, function, place);
        block.follows_call = follows_call;
        add_block(program, block);
        bool is_call = kind_is_call(block.last_kind), goes_on = kind_falls_through(block.last_kind);
        place = goes_on && !is_call ? block.end : skip_padding(program, function, block.end, is_call);
        follows_call = is_call && place == block.end;
        if (!goes_on && place < function->end && !(program->marks[place] & STARTS_BLOCK))
            judge_orphan(program, function, place);
    }
    function->block_count = program->blocks.count - function->first_block;
}

struct block *blocks_find(const struct program *program, uint64_t place)
{
    uint32_t number = place < program->size ? program->block_index[place / BLOCK_INDEX_GRAIN] : 0;
    for (; number && number <= program->blocks.count; number++) {
        struct block *block = &program->blocks.items[number - 1];
        if (block->start >= place)
            return block->start == place ? block : NULL;
    }
    return NULL;
}

struct block *block_next(const struct program *program, const struct block *block)
{
    struct block *next = &program->blocks.items[block - program->blocks.items + 1];
    const struct function *function = block_function(program, block);
    bool is_last = next == program->blocks.items + function->first_block + function->block_count;
    return kind_falls_through(block->last_kind) && !is_last && next->start == block->end ? next : NULL;
}

int64_t block_target(const struct program *program, const struct block *block)
{
    const uint8_t *end = program->base + block->end;
    /* A short jump with enough prefixes to look like a long one is KIND_UNMOVABLE. */
    return (int64_t)block->end + (block->last_size < 5 ? (int8_t)end[-1] : read_int32(end - 4));
}

/* Going back to its own first byte is a loop, unless that builds a frame again. */
static bool is_tail_call(struct program *program, const struct block *from, const struct block *to)
{
    const struct function *source = block_function(program, from), *target = block_function(program, to);
    if (source->owner != target->owner)
        return true;
    if (!block_is_entry(program, to))
        return false;
    bool is_own = source == target || (source->is_split_part && target == function_owner(program, source));
    return !is_own || program_decode(program, to->start, to->end).kind == KIND_PROLOGUE;
}

static void add_predecessor(struct block *block)
{
    block->predecessors += block->predecessors < 2;
}

static void link_block(struct program *program, struct block *block)
{
    struct block *next = block_next(program, block);
    if (next)
        add_predecessor(next);
    if (!kind_is_direct_jump(block->last_kind))
        return;
    struct block *taken = blocks_find(program, block_target(program, block));
    if (taken && !is_tail_call(program, block, taken)) {
        block->taken = (uint32_t)(taken - program->blocks.items);
        add_predecessor(taken);
    }
}

/* The calling convention leaves no flag live across a call, a tail call or a return. */
static unsigned live_after(const struct program *program, const struct block *block)
{
    if (block->last_kind == KIND_INDIRECT_JUMP)
        return function_owner(program, block_function(program, block))->case_flags;
    const struct block *next = kind_is_call(block->last_kind) ? NULL : block_next(program, block);
    return (next ? next->live : 0) | (block->taken != NOWHERE ? program->blocks.items[block->taken].live : 0);
}

static bool spread_liveness(struct program *program, const struct function *function, struct function *owner)
{
    bool changed = false;
    for (uint32_t i = function->block_count; i-- > 0;) {
        struct block *block = &program->blocks.items[function->first_block + i];
        unsigned live = block->reads | (live_after(program, block) & ~block->kills);
        changed |= live != block->live;
        block->live = live;
        if (live & ~owner->case_flags && program->marks[block->start] & (MARK_LABEL | MARK_CASE)) {
            owner->case_flags |= live;
            changed = true;
        }
    }
    return changed;
}

static void find_live_flags(struct program *program, struct function *owner)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t part = owner->owner; part != NOWHERE; part = program->functions.items[part].next_part)
            changed |= spread_liveness(program, &program->functions.items[part], owner);
    }
}

void blocks_build(struct program *program)
{
    FOR_EACH(function, program->functions)
    if (function_is_rewritten(program, function))
        cut_function(program, function);
    if (!program_is_sound(program))
        return;
    FOR_EACH(block, program->blocks)
    link_block(program, block);
    FOR_EACH(function, program->functions)
    if (function_owner(program, function) == function && !function->refusal)
        find_live_flags(program, function);
    FOR_EACH(function, program->functions)
    if (function->block_count && !function->is_split_part &&
        program->blocks.items[function->first_block].live)
        function_refuse(function_owner(program, function), REFUSAL_CONVENTION);
}

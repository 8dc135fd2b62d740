/* The second pass over the instructions: basic blocks, the edges between them, and live status flags. */
#include "preload/rewrite/analysis/analysis.h"

enum { STARTS_BLOCK = MARK_LEADER | MARK_LABEL | MARK_CASE | MARK_LANDING };

/* An offset in a function, and the instruction there. */
struct position {
    uint32_t offset;
    const struct instruction *instruction;
};

static struct instruction advance(struct position *position)
{
    position->offset += position->instruction->size;
    return *position->instruction++;
}

static bool is_within_block(const struct program *program, const struct function *function, uint32_t offset)
{
    return offset < function->end && !(program->marks[offset] & STARTS_BLOCK);
}

static struct block read_block(struct program *program, const struct function *function,
                               struct position *position)
{
    uint32_t start = position->offset;
    unsigned reads = 0, kills = 0, may_fault = 0, is_relative = 0, sums = 0;
    struct instruction last = {0};
    do {
        is_relative |= instruction_is_relative(last);
        last = advance(position);
        reads |= last.reads & ~kills;
        kills |= last.kills;
        may_fault |= last.may_fault;
        sums = instruction_track_sums(last, sums);
    } while (!kind_ends_block(last.kind) && is_within_block(program, function, position->offset));
    return (struct block){
        .start = start,
        .end = position->offset,
        .function = function_number(program, function),
        .taken = NOWHERE,
        .counter = NOWHERE,
        .last_size = last.size,
        .last_kind = last.kind,
        .reads = reads,
        .kills = kills,
        .live = reads,
        .may_fault = may_fault,
        .is_relative = is_relative,
        .adds_target = last.kind == KIND_INDIRECT_JUMP && sums >> last.first_register & 1,
    };
}

/* Passes the filling that nothing reaches. A call that does not return may be followed by int3. */
static void skip_padding(struct program *program, const struct function *function, struct position *position,
                         bool after_call)
{
    while (is_within_block(program, function, position->offset) &&
           (position->instruction->kind == KIND_BREAKPOINT ||
            (!after_call && position->instruction->kind == KIND_NOP)))
        advance(position);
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
 * then other offsets may be too. */
static void judge_orphan(struct program *program, const struct function *function, uint32_t offset)
{
    struct function *owner = function_owner(program, function);
    if (!owner->jumps_indirectly || program_decode(program, offset, function->end).kind == KIND_TRAP)
        return;
    if (owner->takes_label || owner->table_registers)
        function_refuse(owner, REFUSAL_UNKNOWN_JUMP);
    program->marks[offset] |= MARK_LABEL;
    owner->has_cases = true;
}

static void cut_function(struct program *program, struct function *function)
{
    struct position position = {function->start, &program->instructions.items[function->first_instruction]};
    function->first_block = program->blocks.count;
    for (bool follows_call = false; position.offset < function->end;) {
        struct block block = read_block(program, function, &position);
        bool is_call = kind_is_call(block.last_kind), goes_on = kind_falls_through(block.last_kind);
        if (is_call || !goes_on)
            skip_padding(program, function, &position, is_call);
        block.follows_call = follows_call;
        block.has_next = goes_on && position.offset == block.end && block.end < function->end;
        add_block(program, block);
        follows_call = is_call && block.has_next;
        if (!goes_on && is_within_block(program, function, position.offset))
            judge_orphan(program, function, position.offset);
    }
    function->block_count = program->blocks.count - function->first_block;
}

int64_t block_target(const struct program *program, const struct block *block)
{
    const uint8_t *end = program->code + block->end;
    /* A short jump with enough prefixes to look like a long one is KIND_UNMOVABLE. */
    return (int64_t)block->end + (block->last_size < 5 ? (int8_t)end[-1] : read_int32(end - 4));
}

bool block_ends_in_call(const struct program *program, const struct block *block)
{
    if (block->last_kind == KIND_INDIRECT_JUMP)
        return !function_owner(program, block_function(program, block))->has_cases;
    return kind_is_call(block->last_kind) || (block->last_kind == KIND_JUMP && block->taken == NOWHERE);
}

uint32_t blocks_padding_end(struct program *program, const struct function *function)
{
    const struct block *last = &program->blocks.items[function->first_block + function->block_count - 1];
    bool is_final = function_number(program, function) + 1 == program->functions.count;
    if (kind_falls_through(last->last_kind) && !kind_is_call(last->last_kind))
        return function->end;
    uint32_t offset = function->end, limit = (uint32_t)round_up(offset, LARGEST_ALIGNMENT);
    if (!is_final && function[1].start < limit)
        limit = function[1].start;
    while (limit > offset &&
           !module_segment_of(program->module, (uintptr_t)program->base + offset - 1, limit - offset + 1))
        limit--;
    while (offset < limit && !(program->marks[offset] & (MARK_CALLED | MARK_REFERRED))) {
        struct instruction instruction = program_decode(program, offset, limit);
        if (instruction.kind != KIND_NOP && instruction.kind != KIND_BREAKPOINT)
            break;
        offset += instruction.size;
    }
    return offset;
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
    if (block->has_next)
        add_predecessor(block + 1);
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
    const struct block *next = block->has_next && !kind_is_call(block->last_kind) ? block + 1 : NULL;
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
    FOR_EACH_FUNCTION(function, program)
    if (function_is_rewritten(program, function))
        cut_function(program, function);
    if (!program_is_sound(program))
        return;
    FOR_EACH(block, program->blocks)
    link_block(program, block);
    FOR_EACH_FUNCTION(function, program)
    if (function_owner(program, function) == function && !function->refusal)
        find_live_flags(program, function);
    FOR_EACH_FUNCTION(function, program)
    if (function->block_count && !function->is_split_part &&
        program->blocks.items[function->first_block].live)
        function_refuse(function_owner(program, function), REFUSAL_CONVENTION);
}

/* Every block, and every edge of a condition or a switch, gets a count. Only sums are used, never
 * differences: whenever the process is stopped or killed, the counts are those of a moment a few instructions
 * earlier, and what never happened stays at zero.
 *
 *   if (x)       An edge that is the only way into its block has that block's count: here, the one to a().
 *       a();     The edge that skips a() needs a counter. It jumps past the counter of b(), whose count is
 *   b();         the sum of the two, so a pass costs no more increments than it would without edges.
 *
 * A test that cannot fault needs no counter either: it ran as often as its two edges together.
 *
 * Optimised code has no branches in a report. Where it can be told, only its blocks are counted. */
#include "preload/rewrite/plan/plan.h"

enum { MOST_CASE_TESTS = 64, LEAST_ALIGNMENT = 8 };

/* Only an optimiser aligns a block, with a long nop that nothing runs. */
static bool follows_alignment(struct program *program, const struct block *block)
{
    const struct block *previous = block - 1;
    if (block->start % LEAST_ALIGNMENT || block->start == block_function(program, block)->start ||
        previous->end == block->start)
        return false;
    struct instruction filling = program_decode(program, previous->end, block->start);
    return filling.kind == KIND_NOP && filling.size > 1;
}

static bool has_one_way_in(const struct program *program, const struct block *block)
{
    return block->predecessors == 1 && !block_is_resumed(program, block) && !block_is_entry(program, block);
}

static bool is_reached_only_by_table(const struct program *program, const struct block *block)
{
    return block->tables == 1 && !block->predecessors && !block->follows_call &&
           !(program->marks[block->start] & MARK_LANDING) && !block_is_entry(program, block);
}

/* The cases of a table that stays as it is are told apart by comparing the jump's register. */
static bool can_count_cases(struct program *program, const struct block *block)
{
    uint32_t tests = 0;
    FOR_EACH_CASE(edge, program, block)
    tests += edge->table == NOWHERE && !is_reached_only_by_table(program, &program->blocks.items[edge->to]);
    return !tests || (tests <= MOST_CASE_TESTS &&
                      !function_owner(program, block_function(program, block))->case_flags &&
                      program_decode(program, block->end - block->last_size, block->end).first_register !=
                          REGISTER_STACK);
}

static enum flow_way way_of(struct program *program, const struct block *block)
{
    switch (block->last_kind) {
    case KIND_BRANCH:
        return block->has_next ? WAY_CONDITION : WAY_UNCOUNTED;
    case KIND_LOOP:
        return WAY_UNCOUNTED;
    case KIND_INDIRECT_JUMP:
        return block->way == WAY_TABLE && can_count_cases(program, block) ? WAY_TABLE : WAY_UNCOUNTED;
    case KIND_TRAP:
        return WAY_TRAP;
    default:
        return WAY_ONWARD;
    }
}

static void note_way_in(struct block *block, bool is_counted)
{
    block->has_counted_way_in |= is_counted;
    block->has_other_way_in |= !is_counted;
}

/* The one counter that the test would have goes on the way to the next block, if it is needed at all. */
static void choose_block_terms(const struct program *program, struct block *block)
{
    const struct block *taken = block->taken == NOWHERE ? NULL : &program->blocks.items[block->taken];
    if (block->may_fault || block->last_kind != KIND_BRANCH || !block->has_next ||
        block_is_entry(program, block) || !taken || taken <= block || !has_one_way_in(program, taken))
        return;
    bool knows_next = has_one_way_in(program, block + 1);
    block->adds_edges_out = knows_next || !(block[1].live & FLAGS_OTHERS);
    block->counts_next = block->adds_edges_out && !knows_next;
}

static void choose_edges(struct program *program, struct block *block)
{
    struct block *taken = block->taken == NOWHERE ? NULL : &program->blocks.items[block->taken];
    block->way = way_of(program, block);
    if (block->way == WAY_CONDITION) {
        block->counts_next = !has_one_way_in(program, block + 1);
        block->counts_taken = !taken || !has_one_way_in(program, taken);
        /* A reader adds up from the last block to the first. */
        block->adds_edges_out =
            !block->may_fault && !block_is_entry(program, block) && (block->counts_taken || taken > block);
    }
    if (block->has_next)
        note_way_in(block + 1, block->counts_next);
    if (taken)
        note_way_in(taken, block->counts_taken);
    FOR_EACH_CASE(edge, program, block)
    if (!is_reached_only_by_table(program, &program->blocks.items[edge->to]))
        note_way_in(&program->blocks.items[edge->to], true);
}

/* Whether its counter would be its copy's first instruction, for an edge to jump past. */
static bool starts_with_counter(const struct program *program, const struct block *block)
{
    return !(block->live & FLAGS_OTHERS) && block->call_form != CALL_STAYS &&
           !block_is_entry(program, block) && !(program->marks[block->start] & MARK_LANDING);
}

static void number_counters(struct program *program, struct block *block)
{
    block->adds_edges_in =
        block->has_counted_way_in && !block->adds_edges_out && starts_with_counter(program, block);
    bool has_only_counted_ways =
        block->adds_edges_in && !block->has_other_way_in && !block_is_resumed(program, block);
    if (!block->adds_edges_out && !has_only_counted_ways)
        block->counter = program->counter_count++;
    block->edge_counter = program->counter_count;
    program->counter_count += block->counts_next + block->counts_taken;
    FOR_EACH_CASE(edge, program, block)
    if (!is_reached_only_by_table(program, &program->blocks.items[edge->to]))
        edge->counter = program->counter_count++;
}

void counter_plan_make(struct program *program)
{
    FOR_EACH(block, program->blocks)
    if (follows_alignment(program, block))
        function_owner(program, block_function(program, block))->is_optimised = true;
    switches_find(program);
    FOR_EACH(block, program->blocks)
    {
        const struct function *owner = function_owner(program, block_function(program, block));
        if (!owner->refusal && owner->is_optimised)
            choose_block_terms(program, block);
        else if (!owner->refusal)
            choose_edges(program, block);
    }
    FOR_EACH(function, program->functions)
    {
        if (!function_is_rewritten(program, function))
            continue;
        const struct block *first = &program->blocks.items[function->first_block];
        if (!function->is_split_part && (first->predecessors || block_is_resumed(program, first)))
            function->entry_counter = program->counter_count++;
        FOR_EACH_BLOCK(block, program, function)
        number_counters(program, block);
    }
}

/* A block needs no counter when its count is a sum of later ones. Only sums are used, never differences, and
 * only for a block that cannot fault: whenever the process is stopped or killed, the counts are those of a
 * moment a few instructions earlier, and code that never ran stays at zero.
 *
 * In `if (x) a(); else b();` only the test leads to the two arms. They get a counter each, and the test's
 * count is their sum. */
#include "preload/rewrite/plan/plan.h"

static bool is_reached_only_from(const struct program *program, const struct block *block,
                                 const struct block *from)
{
    return block > from && block->predecessors == 1 && !block_is_resumed(program, block) &&
           !block_is_entry(program, block);
}

static unsigned terms_of(const struct program *program, const struct block *block)
{
    if (block->may_fault || block->last_kind != KIND_BRANCH || block->taken == NOWHERE ||
        block_is_entry(program, block))
        return BLOCK_ADDS_COUNTER;
    const struct block *next = block + 1;
    if (!block->has_next || !is_reached_only_from(program, &program->blocks.items[block->taken], block))
        return BLOCK_ADDS_COUNTER;
    if (is_reached_only_from(program, next, block))
        return BLOCK_ADDS_TAKEN | BLOCK_ADDS_NEXT;
    /* The counter then goes on the way to the next block. */
    return next->live & FLAGS_OTHERS ? BLOCK_ADDS_COUNTER : BLOCK_ADDS_TAKEN | BLOCK_ADDS_COUNTER;
}

void counter_plan_make(struct program *program)
{
    FOR_EACH(function, program->functions)
    {
        if (!program->counts || !function_is_rewritten(program, function))
            continue;
        const struct block *first = &program->blocks.items[function->first_block];
        if (!function->is_split_part && (first->predecessors || block_is_resumed(program, first)))
            function->entry_counter = program->counter_count++;
        FOR_EACH_BLOCK(block, program, function)
        {
            block->terms = terms_of(program, block);
            if (block->terms & BLOCK_ADDS_COUNTER)
                block->counter = program->counter_count++;
        }
    }
}

/* Walks a stack outward, and skips the middle of a very deep one. A recursion that allocates at each of its N
 * levels has N stacks, so walking all of them whole would take N * N steps.
 *
 *     for (uint32_t stack = innermost; stack; stack = stack_ends_next(&ends, innermost, stack))
 */
#ifndef DECODER_ANALYSIS_HEAP_STACK_ENDS_H
#define DECODER_ANALYSIS_HEAP_STACK_ENDS_H

#include "decoder/read/interned.h"

struct stack_ends {
    const struct interned *interned;
    uint32_t kept;    /* locations at each end */
    uint32_t *depths; /* for each stack, its locations */
    uint32_t *outer;  /* for each stack, the stack of its outermost `kept` locations */
    bool is_whole;    /* set it to skip nothing */
};

void stack_ends_init(struct stack_ends *ends, const struct interned *interned, uint32_t kept);
void stack_ends_deinit(struct stack_ends *ends);

static inline uint32_t stack_ends_next(const struct stack_ends *ends, uint32_t innermost, uint32_t stack)
{
    uint32_t walked = ends->depths[innermost] - ends->depths[stack] + 1,
             parent = interned_stack(ends->interned, stack).parent;
    return walked == ends->kept && !ends->is_whole ? ends->outer[parent] : parent;
}

#endif

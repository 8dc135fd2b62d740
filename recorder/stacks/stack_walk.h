/* Walks a stack only as far as it differs from the one that was walked before it in the same buffer.
 *
 * A walk is a function of the registers where it starts and of the words that it reads. So when a frame has
 * the registers that an earlier one had, and the words read from there on still hold what they held, the
 * rest of the walk is known. */
#ifndef RECORDER_STACKS_STACK_WALK_H
#define RECORDER_STACKS_STACK_WALK_H

#include "recorder/stacks/stacks.h"

struct stack_check {
    const uintptr_t *slot;
    uintptr_t value;
};

struct walk_result {
    uint32_t stack;
    /* Every word that the walk depended on, beyond the caller's own address, outermost first. NULL unless all
     * lie on the thread's own stack. Valid until the buffer's next walk. */
    const struct stack_check *checks;
    size_t check_count;
};

struct walk_result stack_walk(struct buffer *buffer, struct caller caller);

#endif

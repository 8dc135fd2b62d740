/* What stacks keep in a buffer. */
#ifndef RECORDER_STACKS_STACK_STATE_H
#define RECORDER_STACKS_STACK_STATE_H

#include "recorder/store/buffer.h"
#include "recorder/store/scratch.h"

struct stack_state {
    struct scratch memo, walker;
    uint32_t run_end; /* in a block of definitions: the id after its latest run of stacks */
};

BUFFER_STATE(stack_state, BUFFER_SHARED_STATE)

#endif

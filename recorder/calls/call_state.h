/* What calls keep in a buffer. */
#ifndef RECORDER_CALLS_CALL_STATE_H
#define RECORDER_CALLS_CALL_STATE_H

#include "recorder/calls/call_stack.h"
#include "recorder/store/buffer.h"

struct call_state {
    /* These three are zero at the start of a block. */
    struct call_stack *plain_stack; /* the open calls, if the first tier may be taken */
    uint64_t stack_pointer;         /* of the latest record that had one, shifted */
    bool is_ready;                  /* the writer has begun this block's calls */

    struct tally *tally; /* what the open block adds to the summary */
};

BUFFER_STATE(call_state, KIND_ROW_CALLS)

#endif

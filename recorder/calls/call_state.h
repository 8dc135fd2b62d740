/* What calls keep in a buffer. */
#ifndef RECORDER_CALLS_CALL_STATE_H
#define RECORDER_CALLS_CALL_STATE_H

#include "recorder/calls/call_stack.h"
#include "recorder/store/buffer.h"

struct call_state {
    /* These six are zero at the start of a block. */
    struct call_stack *plain_stack;       /* the open calls, if the first tier may be taken */
    struct call_deferral *plain_deferral; /* if it may be taken in its deferring form */
    struct tally_view *plain_tally;       /* or in the form that keeps a summary */
    uint64_t stack_pointer;               /* of the latest record that had one, shifted */
    bool is_ready;                        /* the writer has begun this block's calls */
    bool is_listed;                       /* the open calls were listed as the block began */

    struct tally *tally; /* what the open block adds to the summary */
    struct tally_view *tally_view;
    struct call_deferral *deferral; /* under LIBTRACE_MIN_TIME, from the first call on */
};

BUFFER_STATE(call_state, KIND_ROW_CALLS)

/* The open calls of level 0. NULL or out of date unless that buffer's call_state is ready. */
extern INTERNAL __thread struct call_stack *call_stack_of_thread;

#endif

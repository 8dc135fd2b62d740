/* --keep-slowest: offers the calls of the watched functions to the ring, as spans whose blocks are worth
 * keeping (recorder/store/ring/spans.h). A call that is too short for that costs one comparison. Those of a
 * handler that interrupted a hook are not offered. */
#ifndef RECORDER_CALLS_SLOWEST_CALLS_H
#define RECORDER_CALLS_SLOWEST_CALLS_H

#include "recorder/calls/call_stack.h"
#include "recorder/store/buffer.h"

/* The top, a watched call, is about to go. Keeps the vector registers, and never seals this buffer. */
void slowest_calls_end(struct buffer *buffer, struct call_stack *stack);

/* With the ring's lock: this thread's block has been stored while these calls are open. */
void slowest_calls_outlast_block(const struct buffer *buffer, struct call_stack *stack);

/* Before the stack is freed. */
void slowest_calls_end_thread(struct buffer *buffer, struct call_stack *stack);

/* With the ring's lock, for a new image and at a reset. */
void slowest_calls_forget(void);

#endif

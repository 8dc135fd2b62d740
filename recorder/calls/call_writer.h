/* Turns what a hook saw into call records and keeps the thread's open calls, in three tiers:
 *
 *   1. an ordinary entry or exit soon after the previous record: tiers.inc;
 *   2. call_writer.c: every other case, as long as all that it needs is at hand;
 *   3. call_events.c: provides that, by starting, sealing, defining and allocating.
 *
 * The first two use no vector register, so that the stubs need save those only for the third. */
#ifndef RECORDER_CALLS_CALL_WRITER_H
#define RECORDER_CALLS_CALL_WRITER_H

#include "recorder/calls/call_stack.h"
#include "recorder/calls/call_state.h"
#include "recorder/calls/function_ids.h"
#include "recorder/stacks/stacks.h"
#include "recorder/store/buffer.h"

#define RECORDED_ANY_CALLS (RECORDED_CALLS | RECORDED_INSTRUMENTED_CALLS)

enum { CALL_TWO_BYTE_IDS = 1 << 14 };

enum call_action {
    CALL_ACTION_ENTER,
    CALL_ACTION_EXIT,
    CALL_ACTION_LONGJMP, /* these three need the point's stack pointer alone */
    CALL_ACTION_EXCEPTION,
    CALL_ACTION_FORGET,  /* every open call */
    CALL_ACTION_PREPARE, /* writes nothing, but leaves the buffer ready for calls */
};

/* False when something is not at hand. What was written until then stands, and a retry goes on from there.
 * `id` is that of the point's function, or 0 if it is not known. */
bool call_writer_write(struct buffer *buffer, struct call_stack *stack, enum call_action action,
                       const struct call_point *point, uint32_t id);

/* The second tier as a whole. False when call_events_record has to follow. */
bool call_writer_try(enum call_action action, const struct call_point *point);

/* For a stack that a new image or a reset takes over: its calls are open, but were counted elsewhere. */
void call_writer_inherit(struct buffer *buffer, struct call_stack *stack);

/* The same, for call_stubs.S. */
bool call_writer_try_stub(uintptr_t function, const uintptr_t *stack_pointer, enum call_action action);

static inline struct call_point call_point_of_stub(uintptr_t function, const uintptr_t *return_address)
{
    return (struct call_point){.stack_pointer = (uintptr_t)return_address,
                               .function = function,
                               .call_site = (uint32_t)*return_address,
                               .source = SOURCE_REWRITTEN};
}

#endif

/* Turns what a hook saw into call records and keeps the thread's open calls, in three tiers:
 *
 *   1. an ordinary entry or exit soon after the previous record: inline here for instrumented code, and in
 *      call_stubs.S for rewritten code;
 *   2. call_writer.c: every other case, as long as all that it needs is at hand;
 *   3. call_events.c: provides that, by starting, sealing, defining and allocating.
 *
 * The first two use no vector register, so that the stubs need save those only for the third. */
#ifndef RECORDER_CALLS_CALL_WRITER_H
#define RECORDER_CALLS_CALL_WRITER_H

#include "recorder/buffer/buffer.h"
#include "recorder/calls/call_stack.h"
#include "recorder/calls/function_ids.h"
#include "recorder/capture/stacks.h"
#include "recorder/image/image.h"
#include "recorder/ring/ring.h"

#define RECORDED_ANY_CALLS (RECORDED_CALLS | RECORDED_INSTRUMENTED_CALLS)

enum call_action {
    CALL_ACTION_ENTER,
    CALL_ACTION_EXIT,
    CALL_ACTION_LONGJMP, /* these three need the point's stack pointer alone */
    CALL_ACTION_EXCEPTION,
    CALL_ACTION_FORGET, /* every open call */
};

/* The open calls of level 0. Valid while that buffer's call_coder.is_ready. */
extern INTERNAL __thread struct call_stack *call_stack_of_thread;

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

/* A block that has a plain stack began while recording, and the buffer refuses when `control` has changed
 * since. */
static ALWAYS_INLINE struct buffer *call_writer_enter_plainly(void)
{
    if (unlikely(!(atomic_load_explicit(&image_gate.kinds, memory_order_acquire) & RECORDED_ANY_CALLS) ||
                 image_hidden_depth))
        return NULL;
    struct buffer *buffer = buffer_enter_at_once();
    if (likely(!buffer || buffer->call_coder.plain_stack))
        return buffer;
    buffer_leave(buffer);
    return NULL;
}

enum { CALL_TWO_BYTE_IDS = 1 << 14 };

/* A varint may be longer than it need be. A length that is known when compiling saves more than a byte does.
 */
static inline uint64_t call_varint_of_two(uint64_t value)
{
    return value + (value & ~UINT64_C(0x7f)) + 0x80;
}

/* Writes a short record with `size` bytes of `fields`; false if too much time has passed for one. */
static ALWAYS_INLINE bool call_writer_append(struct buffer *buffer, unsigned tag, uint64_t fields,
                                             unsigned size)
{
    uint64_t steps = (clock_ticks() - buffer->ticks) >> CALL_STEP_SHIFT;
    if (unlikely(steps >= CALL_SHORT_STEPS))
        return false;
    buffer->ticks += steps << CALL_STEP_SHIFT;
    buffer_append_short(buffer, (tag + steps) | fields << 8, 1 + size);
    return true;
}

/* Field by field: a copy of the whole goes through memory, and stalls on the stores that have just made it.
 */
static ALWAYS_INLINE void call_writer_fill_frame(struct call_frame *frame, const struct call_point *entry,
                                                 uint32_t id)
{
    frame->point.stack_pointer = entry->stack_pointer;
    frame->point.function = entry->function;
    frame->point.call_site = entry->call_site;
    frame->point.source = entry->source;
    if (entry->source == SOURCE_INSTRUMENTED) {
        frame->point.hook_site = entry->hook_site;
        frame->point.frame_pointer = entry->frame_pointer;
    }
    frame->id = id;
    frame->above_jump = frame[-1].above_jump;
}

/* This and call_writer_exit_at_once leave the buffer that call_writer_enter_plainly gave. */
static ALWAYS_INLINE bool call_writer_enter_at_once(struct buffer *buffer, const struct call_point *entry)
{
    struct call_stack *stack = buffer->call_coder.plain_stack;
    struct call_frame *top = stack->top;
    uint32_t id = function_id_known(entry->function);

    bool written = likely(call_is_plain_parent(top, entry) && top < stack->last &&
                          top->point.source != SOURCE_REWRITTEN && id - 1 < CALL_TWO_BYTE_IDS - 1);
    if (likely(written)) {
        call_writer_fill_frame(top + 1, entry, id);
        written = call_writer_append(buffer, TAG_CALL_SHORT_ENTER, call_varint_of_two(id), 2);
    }
    if (likely(written))
        stack->top = top + 1;
    buffer_leave(buffer);
    return written;
}

static inline bool call_writer_is_plain_exit(const struct call_frame *top, const struct call_point *exit)
{
    const struct call_point *entry = &top->point;

    if (entry->function != exit->function || entry->source != SOURCE_INSTRUMENTED)
        return false;
    if (call_point_is_tail(exit))
        return exit->stack_pointer - entry->stack_pointer - 1 < CALL_NEAR_BYTES &&
               top[-1].point.stack_pointer >= exit->stack_pointer;
    return entry->stack_pointer == exit->stack_pointer;
}

static ALWAYS_INLINE bool call_writer_exit_at_once(struct buffer *buffer, const struct call_point *exit)
{
    struct call_stack *stack = buffer->call_coder.plain_stack;
    struct call_frame *top = stack->top;
    bool written = likely(top > stack->plain && call_writer_is_plain_exit(top, exit)) &&
                   call_writer_append(buffer, TAG_CALL_SHORT_EXIT, 0, 0);
    if (likely(written))
        stack->top = top - 1;
    buffer_leave(buffer);
    return written;
}

#endif

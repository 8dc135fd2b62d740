#include "recorder/calls/call_writer.h"

#include <stdatomic.h>

#include "bulk_memory.h"
#include "recorder/base/varint.h"
#include "recorder/calls/call_deferral.h"
#include "recorder/calls/call_summary.h"
#include "recorder/calls/slowest_calls.h"
#include "recorder/os/clock.h"
#include "recorder/state/recording.h"
#include "recorder/store/thread.h"

__thread struct call_stack *call_stack_of_thread;

struct writing {
    struct buffer *buffer;
    struct call_stack *stack;
    uint64_t now; /* all records of one hook have the same time; 0 until the first needs it */
};

static bool can_write(struct writing *writing)
{
    struct buffer *buffer = writing->buffer;
    buffer_write_held(buffer);
    return buffer->next <= buffer->limit && call_summary_can_take(buffer, CALL_SUMMARY_ENTRIES);
}

static uint64_t take_steps(struct writing *writing)
{
    struct buffer *buffer = writing->buffer;
    if (!writing->now)
        writing->now = clock_ticks();
    uint64_t steps = writing->now > buffer->ticks ? (writing->now - buffer->ticks) >> CALL_STEP_SHIFT : 0;
    buffer->ticks += steps << CALL_STEP_SHIFT;
    return steps;
}

static uint8_t *put_tag_and_time(struct writing *writing, unsigned short_tag, unsigned long_tag)
{
    uint8_t *next = writing->buffer->next;
    uint64_t steps = take_steps(writing);
    *next++ = (uint8_t)(steps < CALL_SHORT_STEPS ? short_tag + steps : long_tag);
    return steps < CALL_SHORT_STEPS ? next : put_varint(next, steps);
}

static void write_with_stack_pointer(struct writing *writing, unsigned tag, uint32_t id,
                                     uintptr_t stack_pointer)
{
    struct buffer *buffer = writing->buffer;
    uint64_t shifted = stack_pointer >> CALL_STACK_POINTER_SHIFT;
    uint8_t *next = buffer->next;
    *next++ = (uint8_t)tag;
    next = put_varint(put_varint(next, take_steps(writing)), id);
    next = put_varint(next, zigzag_encode((int64_t)(shifted - call_state(buffer)->stack_pointer)));
    call_state(buffer)->stack_pointer = shifted;
    buffer_commit(buffer, next);
}

void call_writer_inherit(struct buffer *buffer, struct call_stack *stack)
{
    stack->uncounted = call_stack_depth(stack);
    stack->lasting_count = 0;
    call_summary_inherit(buffer, stack);
}

static bool can_pop(struct writing *writing)
{
    const struct call_stack *stack = writing->stack;
    return can_write(writing) && call_stack_depth(stack) > stack->unlisted;
}

static void pop(struct writing *writing, enum summary_ending ending)
{
    struct call_stack *stack = writing->stack;
    call_deferral_note_end(writing->buffer, stack->top);
    call_summary_ended(writing->buffer, stack, ending);
    if (unlikely(stack->top->traits & FUNCTION_WATCHED))
        slowest_calls_end(writing->buffer, stack);
    stack->top--;
    if (stack->uncounted > call_stack_depth(stack))
        stack->uncounted--;
    if (stack->plain > stack->top)
        stack->plain = stack->top;
}

static bool write_return(struct writing *writing)
{
    if (call_deferral_drop(writing->buffer))
        return true;
    if (!can_pop(writing))
        return false;
    /* A handler's blocks list no open calls, and a ring may drop the one that has the entry. */
    const struct call_frame *top = writing->stack->top;
    if (unlikely(writing->buffer->level > 0) && call_summary_is_kept())
        write_with_stack_pointer(writing, TAG_CALL_FAR_EXIT, top->id, top->point.stack_pointer);
    else
        buffer_commit(writing->buffer, put_tag_and_time(writing, TAG_CALL_SHORT_EXIT, TAG_CALL_EXIT));
    pop(writing, SUMMARY_RETURNED);
    return true;
}

static bool write_leave(struct writing *writing, enum leave_reason reason)
{
    const struct call_frame *top = writing->stack->top;
    /* No exit will come for it, and one more tail call is the likely reason. */
    if (top->point.source == SOURCE_OPEN_ENDED && reason == LEAVE_UNWOUND)
        return write_return(writing);
    if (!can_pop(writing))
        return false;
    unsigned tag = top->point.source == SOURCE_INSTRUMENTED ? TAG_CALL_LEAVE_INEXACT : TAG_CALL_LEAVE;
    write_with_stack_pointer(writing, tag + reason, top->id, top->point.stack_pointer);
    pop(writing, reason == LEAVE_UNSEEN ? SUMMARY_UNSEEN : SUMMARY_LEFT);
    return true;
}

static bool leave_until(struct writing *writing, const struct call_frame *kept, enum leave_reason reason)
{
    while (writing->stack->top > kept)
        if (!write_leave(writing, reason))
            return false;
    return true;
}

/* The first hook of the compiler's in a rewritten function is the entry that has been recorded already. */
static bool joins_rewritten_call(struct call_frame *top, const struct call_point *entry)
{
    if (entry->source != SOURCE_INSTRUMENTED || top->point.source != SOURCE_REWRITTEN ||
        top->point.call_site != entry->call_site || top->point.stack_pointer <= entry->stack_pointer)
        return false;
    top->point.source = SOURCE_BOTH;
    top->was_joined = true;
    return true;
}

static void put_entry(struct writing *writing, struct call_frame *frame)
{
    uintptr_t stack_pointer = frame->point.stack_pointer;
    if (frame[-1].point.stack_pointer - stack_pointer <= CALL_NEAR_BYTES)
        buffer_commit(writing->buffer,
                      put_varint(put_tag_and_time(writing, TAG_CALL_SHORT_ENTER, TAG_CALL_ENTER), frame->id));
    else
        write_with_stack_pointer(writing, TAG_CALL_FAR_ENTER, frame->id, stack_pointer);
    frame->ticks = writing->buffer->ticks;
    call_summary_entered(writing->buffer, writing->stack, frame);
}

static void write_deferred(struct buffer *buffer)
{
    struct call_deferral *deferral = call_state(buffer)->deferral;
    struct call_stack *stack = deferral->stack;
    const uint8_t *held = deferral->held;
    call_deferral_gather(buffer);
    if (deferral->written < stack->top)
        call_deferral_glance(deferral, clock_ticks());
    while (deferral->written < stack->top) {
        struct call_frame *frame = deferral->written + 1;
        put_entry(&(struct writing){buffer, stack, frame->ticks}, frame);
        deferral->written = frame;
        if (frame->held_size) {
            bulk_memory_copy(buffer->next, held, frame->held_size);
            buffer_commit(buffer, buffer->next + frame->held_size);
            held += frame->held_size;
        }
    }
    call_deferral_disarm(buffer);
}

static bool can_defer(struct writing *writing, uint32_t id)
{
    struct buffer *buffer = writing->buffer;
    const struct call_deferral *deferral = call_state(buffer)->deferral;
    if (!deferral || id >= deferral->counter_count || untimed_slots_await_adoption(&deferral->slots))
        return false;
    return call_deferral_has_room(buffer) ||
           (call_deferral_has_frames(writing->stack) && can_write(writing) &&
            call_deferral_arm(buffer, writing->stack, write_deferred));
}

static bool write_entry(struct writing *writing, const struct call_point *entry, uint32_t id_and_traits)
{
    struct call_stack *stack = writing->stack;
    if (id_and_traits & FUNCTION_LEFT_OUT || joins_rewritten_call(stack->top, entry))
        return true;
    uint32_t id = id_and_traits & FUNCTION_FRAME_MASK;
    struct call_frame *parent = call_stack_find_parent(stack, entry), *frame = parent + 1;
    if (!id || !leave_until(writing, parent, LEAVE_UNWOUND) || parent == stack->last)
        return false;
    bool defers = call_deferral_applies(writing->buffer, id);
    if (defers ? !can_defer(writing, id) : !can_write(writing))
        return false;
    frame->point = *entry;
    frame->id = id;
    frame->traits = id_and_traits;
    frame->above_jump = call_stack_is_above_jump(stack, parent, entry->stack_pointer);
    if (defers)
        call_deferral_enter(call_state(writing->buffer)->deferral, frame);
    else
        put_entry(writing, frame);
    atomic_signal_fence(memory_order_release);
    stack->top = frame;
    return true;
}

/* Rewritten code takes a jump to the exit hook for a tail call, and has recorded the exit before it. The
 * frame after the top may be left from long ago, so its call site must match too. */
static bool follows_rewritten_exit(const struct call_stack *stack, const struct call_point *exit)
{
    const struct call_point *ended = &stack->top[1].point;
    return call_point_is_tail(exit) && ended->source == SOURCE_BOTH && ended->call_site == exit->call_site &&
           ended->stack_pointer + sizeof(uintptr_t) == exit->stack_pointer;
}

static bool write_far_exit(struct writing *writing, const struct call_point *exit, uint32_t id)
{
    if (!id || !can_write(writing))
        return false;
    unsigned tag = exit->source == SOURCE_REWRITTEN ? TAG_CALL_FAR_EXIT : TAG_CALL_FAR_EXIT_INEXACT;
    write_with_stack_pointer(writing, tag, id, exit->stack_pointer);
    call_summary_returned_elsewhere(writing->buffer, id);
    return true;
}

/* Also from a handler's buffer, as slots belong to the thread. */
static bool was_in_slot(const struct call_point *exit)
{
    struct call_deferral *deferral = call_state(buffer_of_thread)->deferral;
    return deferral && exit->source == SOURCE_REWRITTEN &&
           untimed_slots_release(&deferral->slots, exit->stack_pointer);
}

static bool write_exit(struct writing *writing, const struct call_point *exit, uint32_t id)
{
    if ((id & FUNCTION_LEFT_OUT && exit->source == SOURCE_INSTRUMENTED) ||
        follows_rewritten_exit(writing->stack, exit))
        return true;
    struct call_frame *frame = call_stack_find_exit(writing->stack, exit);
    if (!frame)
        return id & FUNCTION_LEFT_OUT || was_in_slot(exit) ||
               write_far_exit(writing, exit, id & FUNCTION_FRAME_MASK);
    if (!leave_until(writing, frame, LEAVE_UNWOUND))
        return false;
    if (exit->source == SOURCE_INSTRUMENTED && frame->point.source == SOURCE_BOTH) {
        frame->point.source = SOURCE_REWRITTEN;
        return true;
    }
    return write_return(writing);
}

bool call_writer_write(struct buffer *buffer, struct call_stack *stack, enum call_action action,
                       const struct call_point *point, uint32_t id)
{
    struct writing writing = {buffer, stack, 0};
    if (unlikely(buffer->write_held)) {
        if (action == CALL_ACTION_EXIT && point->source == SOURCE_REWRITTEN &&
            call_deferral_drop_at_once(buffer, point->function, point->stack_pointer))
            return true;
        call_deferral_gather(buffer);
    }
    if (action == CALL_ACTION_ENTER)
        return write_entry(&writing, point, id);
    if (action == CALL_ACTION_EXIT)
        return write_exit(&writing, point, id);
    if (action == CALL_ACTION_PREPARE)
        return true;
    if (action == CALL_ACTION_FORGET)
        return leave_until(&writing, stack->frames, LEAVE_UNSEEN);
    return leave_until(&writing, call_stack_find_landing(stack, point->stack_pointer),
                       action == CALL_ACTION_LONGJMP ? LEAVE_LONGJMP : LEAVE_EXCEPTION);
}

bool call_writer_try(enum call_action action, const struct call_point *point)
{
    enum recording_state recording = recording_peek(RECORDED_ANY_CALLS);
    if (recording != RECORDING_ON)
        return recording != RECORDING_UNKNOWN;
    struct buffer *buffer = buffer_enter_at_once();
    if (!buffer)
        return false;
    bool written =
        call_state(buffer)->is_ready &&
        call_writer_write(buffer, call_stack_of_thread, action, point, function_id_known(point->function));
    buffer_leave(buffer);
    return written;
}

bool call_writer_try_stub(uintptr_t function, const uintptr_t *stack_pointer, enum call_action action)
{
    const struct call_point point = call_point_of_stub(function, stack_pointer);
    return call_writer_try(action, &point);
}

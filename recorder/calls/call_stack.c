#include "recorder/calls/call_stack.h"

enum { MAX_FIXED_FRAME_BYTES = 16 << 20 };

static bool is_near(const struct call_frame *frame, uintptr_t stack_pointer)
{
    return frame->point.stack_pointer + CALL_NEAR_BYTES - stack_pointer <= 2 * (uintptr_t)CALL_NEAR_BYTES;
}

/* Whether no call from this one outward can be near the stack pointer or below it. */
static bool ends_search(const struct call_stack *stack, const struct call_frame *frame,
                        uintptr_t stack_pointer)
{
    return frame == stack->frames ||
           (!frame->above_jump && frame->point.stack_pointer > stack_pointer + CALL_NEAR_BYTES);
}

/* The innermost call at or above a stack pointer on a stack that has open calls, else NULL. */
static struct call_frame *find_on_known_stack(const struct call_stack *stack, uintptr_t stack_pointer)
{
    struct call_frame *frame = stack->top;
    for (; !is_near(frame, stack_pointer); frame--)
        if (ends_search(stack, frame, stack_pointer))
            return NULL;
    while (is_near(frame, stack_pointer) && frame->point.stack_pointer < stack_pointer)
        frame--;
    return frame;
}

/* Inlined functions share a stack pointer and a call site, but each has a call of the hook to itself. */
static bool may_hold_inlined(const struct call_frame *frame, const struct call_point *entry)
{
    return entry->source == SOURCE_INSTRUMENTED && frame->point.source == SOURCE_INSTRUMENTED &&
           frame->point.call_site == entry->call_site && frame->point.hook_site != entry->hook_site;
}

struct call_frame *call_stack_find_parent(const struct call_stack *stack, const struct call_point *entry)
{
    struct call_frame *parent = find_on_known_stack(stack, entry->stack_pointer);
    if (!parent)
        return stack->top;
    for (struct call_frame *frame = parent; frame->point.stack_pointer == entry->stack_pointer; frame--)
        if (!may_hold_inlined(frame, entry))
            parent = frame - 1;
    return parent;
}

struct call_frame *call_stack_find_landing(const struct call_stack *stack, uintptr_t stack_pointer)
{
    struct call_frame *frame = find_on_known_stack(stack, stack_pointer);
    if (frame)
        return frame;
    frame = stack->top;
    while (frame > stack->frames && (frame->above_jump || frame->point.stack_pointer < stack_pointer))
        frame--;
    return frame;
}

static bool is_call_of(const struct call_frame *frame, const struct call_point *exit)
{
    return frame->point.source == SOURCE_INSTRUMENTED && frame->point.function == exit->function;
}

/* After alloca the stack pointer is anywhere below, but then the function has a frame pointer. */
static bool is_ended_by(const struct call_frame *frame, const struct call_point *exit)
{
    const struct call_point *entry = &frame->point;
    if (exit->source == SOURCE_REWRITTEN)
        return entry->stack_pointer == exit->stack_pointer && entry->source != SOURCE_INSTRUMENTED;
    if (entry->source == SOURCE_BOTH)
        return entry->call_site == exit->call_site && entry->stack_pointer > exit->stack_pointer;
    if (!is_call_of(frame, exit) || entry->stack_pointer < exit->stack_pointer)
        return false;
    bool has_frame_pointer = entry->frame_pointer - (uint32_t)entry->stack_pointer < MAX_FIXED_FRAME_BYTES;
    return is_near(frame, exit->stack_pointer) ||
           (has_frame_pointer && entry->frame_pointer == exit->frame_pointer);
}

/* Of the function's calls from that site, the one closest under the caller's stack pointer. */
static struct call_frame *find_tail_exit(const struct call_stack *stack, const struct call_point *exit)
{
    struct call_frame *closest = NULL;
    for (struct call_frame *frame = stack->top; frame > stack->frames; frame--) {
        const struct call_point *entry = &frame->point;
        bool is_below = entry->stack_pointer < exit->stack_pointer;
        if (!is_below && (closest || !frame->above_jump))
            break;
        if (is_below && is_call_of(frame, exit) && entry->call_site == exit->call_site &&
            (!closest || entry->stack_pointer >= closest->point.stack_pointer))
            closest = frame;
    }
    return closest;
}

struct call_frame *call_stack_find_exit(const struct call_stack *stack, const struct call_point *exit)
{
    if (call_point_is_tail(exit))
        return find_tail_exit(stack, exit);
    for (struct call_frame *frame = stack->top; frame > stack->frames; frame--) {
        if (is_ended_by(frame, exit))
            return frame;
        if (ends_search(stack, frame, exit->stack_pointer))
            break;
    }
    return NULL;
}

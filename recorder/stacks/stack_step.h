/* One step from a frame to its caller, and which words of memory that step depended on. */
#ifndef RECORDER_STACKS_STACK_STEP_H
#define RECORDER_STACKS_STACK_STEP_H

#include "recorder/stacks/frames.h"
#include "recorder/stacks/stack_bounds.h"
#include "recorder/stacks/stacks.h"

/* Where the caller's registers were read from; 0 for one that was not read. */
struct step_sources {
    uintptr_t address, stack_pointer, frame_pointer;
};

enum step_flag {
    STEP_USES_FRAME_POINTER = 1 << 0,
    STEP_GUESSED = 1 << 1,     /* no rule said that the frame pointer is one */
    STEP_UNTRACEABLE = 1 << 2, /* it depended on more than its sources */
    STEP_INTERRUPTED = 1 << 3, /* the caller's address is exact */
};

struct stack_step {
    struct unwind_cursor from;
    struct step_sources sources;
    union frame_facts facts;
    uint32_t flags;
};

bool stack_step_rarely(struct stack_step *step, struct stack_window *window, struct unwind_cursor *cursor);

/* The rules that nearly every frame has. */
static inline bool stack_step_plainly(struct stack_step *step, struct stack_window *window,
                                      struct unwind_cursor *cursor)
{
    struct unwind_rule rule = step->facts.rule;
    uintptr_t base = rule.kind == RULE_FRAME_POINTER ? cursor->frame_pointer : cursor->stack_pointer;
    uintptr_t top = base + (uintptr_t)rule.offset * sizeof(uintptr_t);
    uintptr_t saved = rule_frame_pointer_slot(rule, base, top), address, frame_pointer;
    uintptr_t slot = rule_address_slot(rule, base, top);
    step->flags |= rule.kind == RULE_FRAME_POINTER ? STEP_USES_FRAME_POINTER : 0;
    if (unlikely(top <= cursor->stack_pointer) ||
        !stack_window_read(window, rule.frame_pointer ? saved : slot, &frame_pointer) ||
        !stack_window_read(window, slot, &address))
        return false;
    step->sources = (struct step_sources){slot, 0, rule.frame_pointer ? saved : 0};
    *cursor = (struct unwind_cursor){cpu_return_address(address), top,
                                     rule.frame_pointer ? frame_pointer : cursor->frame_pointer};
    return true;
}

/* Looks up the frame at the cursor and moves to its caller. False if there is none. */
static inline bool stack_step_take(struct stack_step *step, struct stack_window *window,
                                   struct unwind_cursor *cursor, bool is_interrupted)
{
    step->from = *cursor;
    step->flags = is_interrupted ? STEP_INTERRUPTED : 0;
    step->facts.word = is_interrupted ? 0 : word_map_get(&frame_cache, cursor->address);
    if (likely(step->facts.word && step->facts.rule.kind <= RULE_FRAME_POINTER))
        return stack_step_plainly(step, window, cursor);
    struct unwind_cursor moved = *cursor;
    bool has_caller = stack_step_rarely(step, window, &moved);
    *cursor = moved;
    return has_caller;
}

#endif

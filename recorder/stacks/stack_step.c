#include "recorder/stacks/stack_step.h"

#include "dwarf_registers.h"
#include "recorder/stacks/unwind_registers.h"

enum { WORD = sizeof(uintptr_t) };

static bool read_caller(struct stack_step *step, struct stack_window *window, struct step_sources sources,
                        struct unwind_cursor *cursor)
{
    step->sources = sources;
    return stack_window_read(window, sources.address, &cursor->address) &&
           stack_window_read(window, sources.frame_pointer, &cursor->frame_pointer);
}

static bool step_realigned(struct stack_step *step, struct stack_window *window, struct unwind_cursor *cursor)
{
    uintptr_t stored = cursor->frame_pointer + (uintptr_t)step->facts.rule.offset * WORD, top;
    step->flags |= STEP_USES_FRAME_POINTER;
    if (!stack_window_read(window, stored, &top) || top <= cursor->stack_pointer) {
        step->flags |= STEP_UNTRACEABLE;
        return false;
    }
    cursor->stack_pointer = top;
    return read_caller(step, window, (struct step_sources){top - WORD, stored, cursor->frame_pointer},
                       cursor);
}

static bool step_signal(struct stack_step *step, struct stack_window *window, struct unwind_cursor *cursor)
{
    uintptr_t saved = cursor->stack_pointer;
    struct step_sources sources = {saved + dwarf_register_in_signal_frame(DWARF_PROGRAM_COUNTER),
                                   saved + dwarf_register_in_signal_frame(DWARF_STACK_POINTER),
                                   saved + dwarf_register_in_signal_frame(DWARF_FRAME_POINTER)};
    step->flags |= STEP_INTERRUPTED | STEP_UNTRACEABLE;
    window->signal_frame = saved;
    return stack_window_read(window, sources.stack_pointer, &cursor->stack_pointer) &&
           read_caller(step, window, sources, cursor);
}

/* Where a frame record need not end its frame, the caller's stack pointer is worked out from its own record.
 */
static void correct_stack_pointer(struct unwind_cursor *cursor)
{
    struct unwind_rule rule = frame_cache_get(cursor->address).rule;
    if (rule.kind != RULE_STACK_POINTER || !rule.frame_pointer)
        return;
    uintptr_t below = rule_frame_pointer_slot(rule, 0, (uintptr_t)rule.offset * WORD);
    if (stack_may_be_frame(cursor->frame_pointer - below, cursor->stack_pointer))
        cursor->stack_pointer = cursor->frame_pointer - below;
}

static bool step_by_guess(struct stack_step *step, struct stack_window *window, struct unwind_cursor *cursor)
{
    uintptr_t frame = cursor->frame_pointer;
    step->flags |= STEP_USES_FRAME_POINTER | STEP_GUESSED;
    if (!stack_may_be_frame(frame, cursor->stack_pointer))
        return false;
    cursor->stack_pointer = frame + 2 * WORD;
    if (!read_caller(step, window, (struct step_sources){frame + WORD, 0, frame}, cursor))
        return false;
    cursor->address = cpu_return_address(cursor->address);
    if (!FRAME_ENDS_WITH_RECORD) {
        step->flags |= STEP_UNTRACEABLE;
        correct_stack_pointer(cursor);
    }
    return true;
}

static bool step_by_rule(struct stack_step *step, struct stack_window *window, struct unwind_cursor *cursor,
                         bool is_exact)
{
    bool interrupted = false, has_caller;
    switch (step->facts.rule.kind) {
    case RULE_STACK_POINTER:
    case RULE_FRAME_POINTER:
        return stack_step_plainly(step, window, cursor);
    case RULE_REALIGNED:
        return step_realigned(step, window, cursor);
    case RULE_SIGNAL:
        return step_signal(step, window, cursor);
    case RULE_ABSENT:
        return step_by_guess(step, window, cursor);
    case RULE_OTHER:
        has_caller = unwind_registers_step(window, cursor, is_exact, &interrupted);
        step->flags |= STEP_UNTRACEABLE | (interrupted ? STEP_INTERRUPTED : 0);
        return has_caller;
    default:
        return false;
    }
}

/* On entry STEP_INTERRUPTED is about this frame's own address. */
bool stack_step_rarely(struct stack_step *step, struct stack_window *window, struct unwind_cursor *cursor)
{
    bool is_exact = step->flags & STEP_INTERRUPTED;
    bool is_known = step->facts.word != 0;
    struct original_address origin;
    step->sources = (struct step_sources){0};
    step->flags = is_exact ? STEP_UNTRACEABLE : 0;
    if (!is_exact)
        window->signal_frame = 0;
    if (!is_known && !is_exact)
        step->facts = frame_cache_learn(cursor->address);
    bool may_be_copy = is_exact || (!step->facts.id && step->facts.rule.kind == RULE_ABSENT);
    if (may_be_copy && frame_cache_find_original(cursor->address, &origin)) {
        cursor->address = origin.original;
        cursor->stack_pointer += origin.stack_shift;
        step->flags |= STEP_UNTRACEABLE;
        is_exact = true;
    }
    if (is_exact)
        step->facts = frame_cache_get(cursor->address | FRAME_EXACT);
    return step_by_rule(step, window, cursor, is_exact);
}

enum unwind_result unwind_step_and_locate(struct unwind_cursor *cursor, uintptr_t *slot, bool *may_vary)
{
    struct stack_step step = {.facts = frame_cache_get(cursor->address)};
    if (step.facts.rule.kind == RULE_ABSENT)
        return UNWIND_NO_RULE;
    struct stack_window window;
    stack_window_open(&window, (uintptr_t)&step);
    struct unwind_cursor moved = *cursor;
    if (!step_by_rule(&step, &window, &moved, false))
        return UNWIND_END;
    *cursor = moved;
    *slot = step.sources.address;
    *may_vary = step.flags & STEP_USES_FRAME_POINTER;
    return step.flags & STEP_INTERRUPTED ? UNWIND_SIGNAL : UNWIND_STEPPED;
}

enum unwind_result unwind_step(struct unwind_cursor *cursor)
{
    return unwind_step_and_locate(cursor, &(uintptr_t){0}, &(bool){false});
}

#include "recorder/stacks/stack_walk.h"

#include <errno.h>
#include <stdatomic.h>

#include "recorder/format/stack_records.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/stacks/stack_state.h"
#include "recorder/stacks/stack_step.h"
#include "recorder/stacks/stack_tree.h"
#include "recorder/store/buffer.h"
#include "recorder/store/file/output.h"
#include "recorder/store/quota.h"

enum {
    FIRST_CAPACITY = 24,
    CHECKS_PER_FRAME = 3,
    /* Only a signal's frame can lead down the stack, and so into a circle. */
    STACK_SWITCH_MAX = 4096
};

struct known_frame {
    struct unwind_cursor cursor;
    uint32_t stack; /* this frame on top of its callers */
    uint32_t id;
    uint32_t check_count; /* those that lead from here outwards */
    bool needs_frame_pointer;
    bool is_traceable; /* the checks tell all */
    bool is_interpreter;
    uint8_t role; /* an allocator that works for a hook counts as part of it */
};

/* Its three arrays follow it. */
struct walker {
    size_t capacity, frame_count;
    uint32_t generation;
    bool left_own_stack;
    struct known_frame *frames; /* of the previous walk, outermost first */
    struct stack_check *checks; /* likewise */
    struct stack_step *steps;   /* of this walk, innermost first */
};

static size_t walker_size(size_t capacity)
{
    return sizeof(struct walker) +
           capacity * (sizeof(struct known_frame) + CHECKS_PER_FRAME * sizeof(struct stack_check) +
                       sizeof(struct stack_step));
}

static void walker_lay_out(struct walker *walker, size_t capacity)
{
    walker->capacity = capacity;
    walker->frames = (struct known_frame *)(walker + 1);
    walker->checks = (struct stack_check *)(walker->frames + capacity);
    walker->steps = (struct stack_step *)(walker->checks + CHECKS_PER_FRAME * capacity);
}

static struct walker *walker_of(struct buffer *buffer)
{
    struct walker *walker = scratch_get(&stack_state(buffer)->walker, walker_size(FIRST_CAPACITY));
    if (unlikely(walker && !walker->capacity))
        walker_lay_out(walker, FIRST_CAPACITY);
    return walker;
}

/* The new one knows no earlier walk. */
static bool walker_grow(struct buffer *buffer, size_t capacity)
{
    struct walker *walker = memory_allocate(walker_size(capacity));
    if (!walker) {
        output_fail(-ENOMEM);
        return false;
    }
    walker_lay_out(walker, capacity);
    uint64_t signals = os_block_signals();
    memory_free(stack_state(buffer)->walker.memory, stack_state(buffer)->walker.size);
    stack_state(buffer)->walker.memory = walker;
    stack_state(buffer)->walker.size = walker_size(capacity);
    os_restore_signals(signals);
    return true;
}

/* How many checks, from the outermost, include the innermost one that fails; 0 if all hold. They are made in
 * the order of a walk, so each word read is one that a walk would read. */
static size_t first_failing(const struct stack_check *checks, size_t count)
{
    while (count > 0 && *checks[count - 1].slot == checks[count - 1].value)
        count--;
    return count;
}

/* Whether the cursor is at the last of `*candidates` known frames. Drops those that can no longer be met. */
static inline bool joins(const struct walker *walker, size_t *candidates, const struct unwind_cursor *cursor)
{
    size_t count = *candidates;
    while (count > 0 && walker->frames[count - 1].cursor.stack_pointer < cursor->stack_pointer)
        count--;
    *candidates = count;
    if (!count)
        return false;
    const struct known_frame *frame = &walker->frames[count - 1];
    if (frame->cursor.address != cursor->address || frame->cursor.stack_pointer != cursor->stack_pointer ||
        !frame->is_traceable ||
        (frame->needs_frame_pointer && frame->cursor.frame_pointer != cursor->frame_pointer))
        return false;
    size_t failing = first_failing(walker->checks, frame->check_count);
    while (failing && count > 0 && walker->frames[count - 1].check_count >= failing)
        count--;
    *candidates = count;
    return !failing;
}

/* Takes steps up to the end or a known frame, and leaves the known frames that still hold.
 * Returns the number of steps, or the capacity if they do not fit. */
static size_t take_steps(struct walker *walker, struct stack_window *window, struct unwind_cursor cursor)
{
    size_t candidates = walker->frame_count, count = 0, switches = 0;
    for (bool is_interrupted = false; is_interrupted || !joins(walker, &candidates, &cursor);) {
        struct stack_step *step = &walker->steps[count++];
        bool has_caller = stack_step_take(step, window, &cursor, is_interrupted);
        is_interrupted = step->flags & STEP_INTERRUPTED;
        switches += is_interrupted;
        if (unlikely(!has_caller || switches > STACK_SWITCH_MAX || count == walker->capacity)) {
            step->sources = (struct step_sources){0};
            candidates = 0;
            break;
        }
    }
    walker->frame_count = candidates;
    return count;
}

static inline struct stack_check *add_check(struct stack_check *check, uintptr_t slot, uintptr_t value,
                                            bool matters)
{
    *check = (struct stack_check){(const uintptr_t *)slot, value};
    return check + (matters & (slot != 0));
}

static inline uintptr_t as_stored(uintptr_t slot, uintptr_t return_address)
{
    return CPU_SIGNS_RETURN_ADDRESSES && slot ? *(const uintptr_t *)slot : return_address;
}

/* The checks are stored in the reverse of the order in which they are made. */
static inline void keep_frame(struct walker *walker, struct known_frame *frame,
                              const struct known_frame *caller, const struct stack_step *step)
{
    struct stack_check *check = walker->checks + caller->check_count;
    check = add_check(check, step->sources.frame_pointer, caller->cursor.frame_pointer,
                      caller->needs_frame_pointer);
    check = add_check(check, step->sources.address, as_stored(step->sources.address, caller->cursor.address),
                      true);
    if (unlikely(step->sources.stack_pointer))
        check = add_check(check, step->sources.stack_pointer, caller->cursor.stack_pointer, true);
    frame->cursor = step->from;
    frame->is_interpreter = step->facts.rule.is_interpreter;
    frame->id = (frame->is_interpreter & caller->is_interpreter) ? 0 : step->facts.id;
    frame->check_count = (uint32_t)(check - walker->checks);
    frame->needs_frame_pointer = (step->flags & STEP_USES_FRAME_POINTER) |
                                 (caller->needs_frame_pointer & !step->sources.frame_pointer);
    frame->is_traceable = caller->is_traceable & !(step->flags & STEP_UNTRACEABLE);
    frame->role = step->facts.rule.role;
    if (unlikely(frame->role == CODE_ALLOCATOR))
        frame->role = caller->role == CODE_HOOK ? CODE_HOOK : CODE_ORDINARY;
}

/* Makes known frames of up to STACK_RUN_MAX steps, from `step` inwards. */
static void keep_run(struct walker *walker, const struct stack_step *step, size_t count)
{
    static const struct known_frame nothing = {.is_traceable = true};
    struct known_frame *frames = walker->frames + walker->frame_count;
    const struct known_frame *caller = walker->frame_count ? frames - 1 : &nothing;
    uint32_t ids[1 + STACK_RUN_MAX], length = 0;
    ids[0] = caller->stack;
    for (size_t i = 0; i < count; caller = &frames[i++], step--) {
        keep_frame(walker, &frames[i], caller, step);
        ids[1 + length] = frames[i].id;
        length += frames[i].id != 0;
        frames[i].stack = length;
    }
    stack_tree_extend(ids[0], ids + 1, length);
    for (size_t i = 0; i < count; i++)
        frames[i].stack = ids[frames[i].stack];
    walker->frame_count += count;
}

static void keep_steps(struct walker *walker, size_t count)
{
    for (size_t length; count > 0; count -= length) {
        length = count < STACK_RUN_MAX ? count : STACK_RUN_MAX;
        keep_run(walker, &walker->steps[count - 1], length);
    }
}

/* Words of another stack may be read again unchecked only if the rules vouch for every frame. */
static void distrust_guesses(struct walker *walker, size_t count)
{
    for (struct stack_step *step = walker->steps; step < walker->steps + count; step++) {
        bool is_lost = !step->sources.address && (step->facts.rule.kind != RULE_END || !step->facts.id);
        if (is_lost || (step->flags & STEP_GUESSED))
            step->flags |= STEP_UNTRACEABLE;
    }
}

static __attribute__((noinline)) uint32_t short_stack(const struct walker *walker,
                                                      const struct known_frame *frame)
{
    uint32_t ids[QUOTA_SHORT_STACK_MAX];
    size_t count = 0;
    for (size_t left = (size_t)(frame - walker->frames) + 1; left > 0 && count < QUOTA_SHORT_STACK_MAX;
         left--)
        if (walker->frames[left - 1].id)
            ids[count++] = walker->frames[left - 1].id;
    return stack_tree_shorten(ids, count);
}

static uint32_t stack_of_caller(const struct walker *walker)
{
    const struct known_frame *frame = &walker->frames[walker->frame_count - 1];
    if (unlikely(frame->role == CODE_HOOK))
        return STACK_OF_ALLOCATOR;
    while (unlikely(frame->role == CODE_FORWARDER) && frame > walker->frames)
        frame--;
    return likely(frame->stack != STACK_REFUSED) ? frame->stack : short_stack(walker, frame);
}

static struct walk_result conclude(struct walker *walker, struct caller caller)
{
    const struct known_frame *frame = &walker->frames[walker->frame_count - 1];
    struct walk_result result = {.stack = stack_of_caller(walker)};
    if (frame->is_traceable && !walker->left_own_stack) {
        struct stack_check *end = add_check(walker->checks + frame->check_count, (uintptr_t)caller.hook_frame,
                                            frame->cursor.frame_pointer, frame->needs_frame_pointer);
        end = add_check(end, hook_frame_stack_pointer_slot(caller.hook_frame), frame->cursor.stack_pointer,
                        true);
        result.checks = walker->checks;
        result.check_count = (size_t)(end - walker->checks);
    }
    return result;
}

struct walk_result stack_walk(struct buffer *buffer, struct caller caller)
{
    struct unwind_cursor start = caller_cursor(caller);
    for (struct walker *walker; (walker = walker_of(buffer));) {
        struct stack_window window;
        stack_window_open(&window, (uintptr_t)caller.hook_frame);
        uint32_t generation = atomic_load_explicit(&frames_generation, memory_order_acquire);
        if (unlikely(walker->generation != generation))
            walker->frame_count = 0;
        walker->generation = generation;

        size_t count = take_steps(walker, &window, start);
        if (unlikely(walker->frame_count + count >= walker->capacity)) {
            if (!walker_grow(buffer, 4 * walker->capacity))
                break;
            continue;
        }
        walker->left_own_stack = window.left_own_stack || (walker->left_own_stack && walker->frame_count);
        if (unlikely(window.left_own_stack))
            distrust_guesses(walker, count);
        keep_steps(walker, count);
        return conclude(walker, caller);
    }
    return (struct walk_result){0};
}

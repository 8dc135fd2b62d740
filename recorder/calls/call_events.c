#include "recorder/calls/call_events.h"

#include <errno.h>
#include <string.h>

#include "call_stubs.h"
#include "recorder/base/guarded_word.h"
#include "recorder/base/varint.h"
#include "recorder/calls/call_deferral.h"
#include "recorder/calls/call_summary.h"
#include "recorder/calls/short_counters.h"
#include "recorder/calls/slowest_calls.h"
#include "recorder/format/control_word.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/stacks/unwind_registers.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/file/output.h"
#include "recorder/store/problems.h"
#include "recorder/store/thread.h"

enum {
    FIRST_CAPACITY = 64,
    LISTED_RECORD_SIZE = 5,
    AGE_RECORD_SIZE = 10,
    NESTED_EVENTS_PER_CHECK = 256,
};

/* A handler that interrupts a hook has a stack of its own, as it has a buffer. They are not the buffers'
 * scratch memory, because they must outlive a fork and a longjmp out of a hook. */
struct thread_stacks {
    struct call_stack *levels[THREAD_LEVEL_COUNT];
};

static __thread struct thread_stacks *stacks_of_thread;
static __thread bool thread_has_ended;

static uint64_t attach_count;

static size_t frames_size(const struct call_stack *stack)
{
    return stack->frames ? (size_t)(stack->last + 2 - stack->frames) * sizeof *stack->frames : 0;
}

static bool grow(struct call_stack *stack)
{
    size_t old_size = frames_size(stack),
           size = old_size ? 2 * old_size : FIRST_CAPACITY * sizeof *stack->top;
    struct call_frame *old = stack->frames, *frames = memory_allocate(size);
    if (!frames)
        return false;
    if (old)
        memcpy(frames, old, old_size);
    stack->top = frames + (stack->top - old);
    stack->plain = frames + (stack->plain - old);
    stack->last = frames + size / sizeof *frames - 2;
    stack->frames = frames;
    memory_free(old, old_size);
    return true;
}

static struct call_stack *enlarge(unsigned level)
{
    if (!stacks_of_thread && !(stacks_of_thread = memory_allocate(sizeof *stacks_of_thread)))
        return NULL;
    struct call_stack **stack = &stacks_of_thread->levels[level];
    if (!*stack && !(*stack = memory_allocate(sizeof **stack)))
        return NULL;
    if (!grow(*stack))
        return NULL;
    /* A handler may be on any stack, so a longjmp to none of its own calls leaves them all. */
    (*stack)->frames->above_jump = level > 0;
    return *stack;
}

static struct call_stack *stack_with_capacity(struct buffer *buffer)
{
    unsigned level = buffer->level;
    struct call_stack *stack = stacks_of_thread ? stacks_of_thread->levels[level] : NULL;
    if (stack && call_deferral_has_frames(stack))
        return stack;
    /* A longjmp out of a handler must not find it half moved. */
    uint64_t signals = os_block_signals();
    const struct call_frame *old = stack ? stack->frames : NULL;
    if ((stack = enlarge(level)))
        call_deferral_follow_move(buffer, old);
    os_restore_signals(signals);
    return stack;
}

static void release_stack(unsigned level)
{
    struct call_stack *stack = stacks_of_thread->levels[level];
    stacks_of_thread->levels[level] = NULL;
    if (level == 0)
        call_stack_of_thread = NULL;
    if (stack)
        memory_free(stack->frames, frames_size(stack));
    memory_free(stack, sizeof *stack);
}

static void release_stacks(void)
{
    if (!stacks_of_thread)
        return;
    for (unsigned level = 0; level < THREAD_LEVEL_COUNT; level++)
        release_stack(level);
    memory_free(stacks_of_thread, sizeof *stacks_of_thread);
    stacks_of_thread = NULL;
}

/* Returns whether its calls may have ended unseen, while recording was stopped. */
static bool take_over(struct buffer *buffer, struct call_stack *stack)
{
    /* What was open at a detach has had no hook since. */
    if (stack->attach_count != attach_count)
        *stack = (struct call_stack){.top = stack->frames,
                                     .last = stack->last,
                                     .plain = stack->frames,
                                     .frames = stack->frames,
                                     .attach_count = attach_count};
    uint64_t control = 0;
    guarded_unpack(buffer->control_seen, &control);
    bool is_new_image = stack->image_id != image_id();
    bool was_stopped = !is_new_image && control_changes_of(control) != control_changes_of(stack->control);
    for (struct call_frame *frame = stack->top; is_new_image && frame > stack->frames; frame--)
        frame->id = function_id_find(frame->point.function) & FUNCTION_FRAME_MASK;
    if (is_new_image || control_resets_of(control) != control_resets_of(stack->control))
        call_writer_inherit(buffer, stack);
    stack->image_id = image_id();
    stack->control = control;
    return was_stopped;
}

static size_t listed_count(const struct buffer *buffer, const struct call_stack *stack)
{
    size_t depth = buffer->level == 0 ? call_stack_depth(stack) : 0;
    return depth < CALL_OPEN_MAX_FUNCTIONS ? depth : CALL_OPEN_MAX_FUNCTIONS;
}

static void list_open_calls(struct buffer *buffer, struct call_stack *stack)
{
    size_t depth = call_stack_depth(stack);
    size_t listed = listed_count(buffer, stack);
    stack->unlisted = buffer->level == 0 ? depth - listed : 0;
    stack->plain = stack->frames + (stack->unlisted > stack->uncounted ? stack->unlisted : stack->uncounted);
    if (buffer->level > 0)
        return;
    uint8_t *next = buffer->next;
    *next++ = TAG_CALL_OPEN;
    next = put_varint(put_varint(put_varint(next, depth), stack->uncounted), listed);
    for (const struct call_frame *frame = stack->top + 1 - listed; frame <= stack->top; frame++) {
        if (call_summary_is_kept() && buffer->ticks > frame->ticks) {
            *next++ = TAG_CALL_AGE;
            next = put_varint(next, (buffer->ticks - frame->ticks) >> CALL_STEP_SHIFT);
        }
        *next++ = TAG_CALL_LISTED;
        next = put_varint(next, frame->id);
    }
    buffer_commit(buffer, next);
}

static size_t listing_size(const struct buffer *buffer, const struct call_stack *stack)
{
    return listed_count(buffer, stack) *
           (LISTED_RECORD_SIZE + (call_summary_is_kept() ? AGE_RECORD_SIZE : 0));
}

/* The open calls take time also in blocks that hold only other kinds' events, which may be all that a ring
 * has kept. */
void call_events_list_at_once(struct buffer *buffer, size_t room)
{
    struct call_stack *stack = call_summary_current_stack(buffer);
    if (!stack || call_stack_depth(stack) == 0 || listing_size(buffer, stack) + BUFFER_RESERVE > room)
        return;
    list_open_calls(buffer, stack);
    call_state(buffer)->is_listed = true;
}

/* All that call_writer_write may need. NULL if recording cannot go on. */
static struct call_stack *provide(struct buffer *buffer, uint32_t entered_id, bool *must_forget)
{
    struct call_stack *stack = stack_with_capacity(buffer);
    if (!stack) {
        output_fail(-ENOMEM);
        return NULL;
    }
    bool defers = entered_id && call_deferral_applies(buffer, entered_id);
    if (defers && !short_counters_provide(buffer, entered_id))
        return NULL;
    defers = defers && call_deferral_applies(buffer, entered_id);
    if (buffer->write_held && call_stack_depth(stack) > stack->unlisted)
        return stack;
    buffer_write_held(buffer);
    uint32_t tally_entries = defers ? DEFERRAL_TALLY_ENTRIES : CALL_SUMMARY_ENTRIES;
    if (!call_summary_can_take(buffer, tally_entries))
        call_summary_prepare(buffer, tally_entries);
    if (!buffer_reserve(buffer, listing_size(buffer, stack) + 2 * (size_t)BUFFER_RESERVE +
                                    (defers ? DEFERRAL_LEAST_ROOM : 0)))
        return NULL;
    bool is_new_block = !call_state(buffer)->is_ready;
    if (is_new_block)
        *must_forget |= take_over(buffer, stack);
    if (is_new_block && buffer->level == 0)
        call_stack_of_thread = stack;
    bool is_unlisted = stack->unlisted > 0 && stack->unlisted == call_stack_depth(stack);
    if ((is_new_block && !call_state(buffer)->is_listed) || is_unlisted)
        list_open_calls(buffer, stack);
    call_state(buffer)->is_ready = true;
    bool is_plain = !image_settings.min_time_ns && !clock_kernel_reader &&
                    control_state_of(stack->control) == CONTROL_RECORDING;
    call_state(buffer)->plain_stack = is_plain && !call_summary_is_kept() ? stack : NULL;
    /* A handler's exits name their function under a ring, which the first tier cannot do. */
    if (is_plain && call_summary_is_kept() && buffer->level == 0 &&
        (is_unlisted || !call_state(buffer)->plain_tally))
        call_summary_open_first_tier(buffer, stack);
    buffer->may_pack_lightly = is_plain;
    return stack;
}

static void write_fully(struct buffer *buffer, enum call_action action, const struct call_point *point)
{
    uint32_t id = 0;
    if (action <= CALL_ACTION_EXIT && !(id = function_id_find(point->function)))
        return;
    bool must_forget = false;
    uint32_t entered_id = action == CALL_ACTION_ENTER ? id & FUNCTION_FRAME_MASK : 0;
    for (struct call_stack *stack; (stack = provide(buffer, entered_id, &must_forget));) {
        must_forget = must_forget && !call_writer_write(buffer, stack, CALL_ACTION_FORGET, point, 0);
        if (!must_forget && call_writer_write(buffer, stack, action, point, id))
            return;
    }
}

static void forget_stack(struct buffer *buffer)
{
    buffer_write_held(buffer);
    call_state(buffer)->is_ready = false;
    call_state(buffer)->is_listed = false;
    call_state(buffer)->plain_stack = NULL;
    call_state(buffer)->plain_tally = NULL;
}

/* Nothing tells of the thread's end again, so what its last hooks need is given back as they finish. */
static void release_if_idle(struct buffer *buffer)
{
    forget_stack(buffer);
    uint64_t signals = os_block_signals();
    const struct call_stack *stack = stacks_of_thread ? stacks_of_thread->levels[0] : NULL;
    if (!stack || call_stack_depth(stack) == 0)
        release_stacks();
    os_restore_signals(signals);
}

/* A handler's calls begin and end at one level. Those of a coroutine that it has switched to do not, and each
 * level keeps its own open calls. The sign is that the interrupted hook is not among this one's callers. */
static void watch_for_preemption(void)
{
    static __thread unsigned nested_events;
    static _Atomic uint64_t noted_image;
    uintptr_t interrupted = buffer_of_thread->user;
    if (noted_image == image_id() || nested_events++ % NESTED_EVENTS_PER_CHECK != 0 || !interrupted ||
        unwind_registers_reach(interrupted) || atomic_exchange(&noted_image, image_id()) == image_id())
        return;
    problem_note(false, "a signal handler switched coroutines: the numbers of calls are exact, but their "
                        "times, their callers and the numbers of aborted calls are not");
}

void call_events_record(enum call_action action, const struct call_point *point)
{
    struct buffer *buffer = recording_of(RECORDED_ANY_CALLS) == RECORDING_ON ? buffer_enter_holding() : NULL;
    if (!buffer)
        return;
    write_fully(buffer, action, point);
    if (buffer->level > 0)
        watch_for_preemption();
    if (thread_has_ended && buffer->level == 0)
        release_if_idle(buffer);
    buffer_leave(buffer);
}

static void record_stub(uintptr_t function, const uintptr_t *stack_pointer, enum call_action action)
{
    const struct call_point point = call_point_of_stub(function, stack_pointer);
    call_events_record(action, &point);
}

void call_events_record_entry(uintptr_t function, const uintptr_t *return_address)
{
    record_stub(function, return_address, CALL_ACTION_ENTER);
}

void call_events_record_exit(uintptr_t function, const uintptr_t *return_address)
{
    record_stub(function, return_address, CALL_ACTION_EXIT);
}

void call_events_record_resume(uintptr_t unused, const uintptr_t *stack_pointer)
{
    record_stub(unused, stack_pointer, CALL_ACTION_EXCEPTION);
}

void call_events_record_instrumented(uintptr_t function, uintptr_t call_site, const uintptr_t *stack_pointer,
                                     uintptr_t frame_pointer, enum call_action action)
{
    const struct call_point point = {.stack_pointer = (uintptr_t)stack_pointer,
                                     .function = function,
                                     .call_site = (uint32_t)call_site,
                                     .hook_site = (uint32_t)stack_pointer[-1],
                                     .frame_pointer = (uint32_t)frame_pointer,
                                     .source = SOURCE_INSTRUMENTED};
    if (!call_writer_try(action, &point))
        call_events_record(action, &point);
}

const struct call_frame *call_events_innermost(const struct buffer *buffer)
{
    const struct call_stack *stack = stacks_of_thread ? stacks_of_thread->levels[buffer->level] : NULL;
    return stack && stack->image_id == image_id() && call_stack_depth(stack) > 0 ? stack->top : NULL;
}

static void record_landing(uintptr_t stack_pointer)
{
    const struct call_point point = {.stack_pointer = stack_pointer};
    if (stacks_of_thread && !call_writer_try(CALL_ACTION_LONGJMP, &point))
        call_events_record(CALL_ACTION_LONGJMP, &point);
}

void call_events_longjmp(uintptr_t stack_pointer)
{
    bool interrupts_hook = buffer_of_thread->user;
    record_landing(stack_pointer);
    buffer_note_jump(stack_pointer, unwind_registers_reach);
    if (interrupts_hook && !buffer_of_thread->user)
        record_landing(stack_pointer);
}

/* Not for every process: in a virtual machine cpuid costs as much as many system calls. */
void call_events_start(void)
{
    if (image_status()->identity.recorded & (RECORDED_CALLS | RECORDED_COVERAGE))
        call_stubs_prepare();
}

void call_events_start_again(void)
{
    attach_count += image_is_attaching;
}

void call_events_end_thread(void)
{
    thread_has_ended = true;
    if (stacks_of_thread && stacks_of_thread->levels[0])
        slowest_calls_end_thread(buffer_of_thread, stacks_of_thread->levels[0]);
    if (stacks_of_thread)
        forget_stack(buffer_of_thread);
    release_stacks();
}

/* Built without vector registers: the call hooks come here before they have saved those. */
#include "recorder/calls/call_deferral.h"

#include "bulk_memory.h"
#include "recorder/calls/call_summary.h"
#include "recorder/calls/function_ids.h"
#include "recorder/os/clock.h"

enum { CALLS_PER_GLANCE = 256 };

/* A long call keeps its function timed for so many more short ones. So a function that is often long stays
 * timed, while interrupts, which make any call long now and then, do not keep all of them so. Only a call's
 * own clock can see it stall. If a callee made it long, it is seen anyway, and a few such calls change
 * nothing. */
enum {
    CALLS_AFTER_STALL = 8192,
    CALLS_AFTER_LONG_CALL = 2048,
    SPARE_CALLS = 8192,
    MOST_CALLS_AHEAD = 1 << 18
};

_Static_assert(sizeof(struct call_frame) == 4 * sizeof(struct unwritten_call), "for open_bias");

static struct unwritten_call *unwritten_call_of(const struct call_deferral *deferral,
                                                const struct call_frame *frame)
{
    return (struct unwritten_call *)((uintptr_t)frame / 4 + deferral->open_bias);
}

/* With its seconds, or a sleep of just one second could pass unseen. */
static uint64_t kernel_tick(const struct call_deferral *deferral)
{
    return deferral->tick_word[-1] * 1000000000 + deferral->tick_word[0];
}

/* Half of the buffer's room is for entries, and half for what is held with them. */
static void aim(struct buffer *buffer, struct call_frame *written)
{
    struct call_deferral *deferral = call_state(buffer)->deferral;
    ptrdiff_t most = deferral->room / 2 / DEFERRAL_RECORD_SIZE;
    most = most < SHORT_CALLS_MAX_OPEN ? most : SHORT_CALLS_MAX_OPEN;
    deferral->written = written;
    deferral->last = most < deferral->stack->last - written ? written + most : deferral->stack->last;
    deferral->open_bias = (uintptr_t)deferral->region->open - (uintptr_t)(written + 1) / 4;
}

void call_deferral_follow_move(struct buffer *buffer, const struct call_frame *old)
{
    const struct call_deferral *deferral = call_state(buffer)->deferral;
    if (buffer->write_held)
        aim(buffer, deferral->stack->frames + (deferral->written - old));
}

static void follow_reset(struct call_deferral *deferral, uint32_t resets)
{
    for (uint32_t id = 0; id < deferral->counter_count; id++) {
        deferral->timed_until[id] -= (int64_t)(deferral->counters[id] & ~SHORT_CALLS_UNTIMED);
        deferral->counters[id] &= SHORT_CALLS_UNTIMED;
    }
    atomic_thread_fence(memory_order_release);
    deferral->region->resets = resets;
}

bool call_deferral_arm(struct buffer *buffer, struct call_stack *stack, void (*write)(struct buffer *))
{
    struct call_state *state = call_state(buffer);
    struct call_deferral *deferral = state->deferral;
    struct short_calls *region = deferral->region;
    ptrdiff_t room = buffer->limit ? buffer->limit - buffer->next : 0;
    if (room < DEFERRAL_LEAST_ROOM || !call_summary_can_take(buffer, DEFERRAL_TALLY_ENTRIES))
        return false;
    if (region->resets != buffer_resets(buffer))
        follow_reset(deferral, buffer_resets(buffer));
    deferral->room = (uint32_t)room;
    deferral->stack = stack;
    aim(buffer, stack->top);
    for (size_t i = 0; i < SHORT_CALLS_MAX_OPEN && region->open[i].function; i++)
        region->open[i].function = 0;
    atomic_signal_fence(memory_order_seq_cst);
    region->thread = buffer->thread_number;
    region->block_order = buffer->block_count;
    region->block_bytes = (uint64_t)(buffer->next - buffer->records);
    buffer->write_held = write;
    bool is_plain = !clock_kernel_reader && control_state_of(stack->control) == CONTROL_RECORDING;
    state->plain_deferral = is_plain ? deferral : NULL;
    return true;
}

void call_deferral_disarm(struct buffer *buffer)
{
    call_state(buffer)->plain_deferral = NULL;
    buffer->write_held = NULL;
}

/* An untimed call was entered before the kernel tick that followed the previous glance, or its hook would
 * have taken one. The latest time that this allows is used, so no call seems longer than it was. */
void call_deferral_glance(struct call_deferral *deferral, uint64_t now)
{
    uint64_t tick = kernel_tick(deferral),
             latest = deferral->region->latest_ticks + deferral->kernel_tick_ticks;
    if (latest > now || tick == deferral->tick_seen)
        latest = now;
    for (struct call_frame *frame = deferral->stack->top; frame > deferral->written; frame--) {
        if (!frame->ticks)
            unwritten_call_of(deferral, frame)->ticks = frame->ticks = latest;
        latest = frame->ticks;
    }
    deferral->tick_seen = tick;
    deferral->region->latest_ticks = now;
    deferral->until_glance = CALLS_PER_GLANCE;
}

void call_deferral_enter(struct call_deferral *deferral, struct call_frame *frame)
{
    bool glances = --deferral->until_glance < 0 || kernel_tick(deferral) != deferral->tick_seen;
    frame->ticks = glances || !(frame->traits & FUNCTION_UNTIMED) ? clock_ticks() : 0;
    frame->held_size = 0;
    if (glances)
        call_deferral_glance(deferral, frame->ticks);
    struct unwritten_call *call = unwritten_call_of(deferral, frame);
    call->ticks = frame->ticks;
    atomic_signal_fence(memory_order_seq_cst);
    call->function = frame->id;
}

static int64_t short_calls_of(const struct call_deferral *deferral, const struct call_frame *frame)
{
    return (int64_t)(deferral->counters[frame->id] & ~SHORT_CALLS_UNTIMED);
}

static void keep_timed(struct call_deferral *deferral, const struct call_frame *frame, int64_t calls,
                       int64_t spare)
{
    int64_t count = short_calls_of(deferral, frame), *until = &deferral->timed_until[frame->id];
    if (*until < count + MOST_CALLS_AHEAD)
        *until = (*until > count - spare ? *until : count - spare) + calls;
    if (*until > count)
        function_id_set_untimed(frame->point.function, false);
}

void call_deferral_note_long(struct call_deferral *deferral, const struct call_frame *frame)
{
    if (frame->id < deferral->counter_count)
        keep_timed(deferral, frame, CALLS_AFTER_LONG_CALL, SPARE_CALLS);
}

/* The call that ends a batch stands for it. Without the kernel's ticks a stall would go unseen. */
static void judge(struct call_deferral *deferral, const struct call_frame *frame, uint64_t ticks)
{
    if (frame->traits & FUNCTION_ALWAYS_TIMED || ticks > deferral->brief_ticks || !deferral->tick_seen ||
        short_calls_of(deferral, frame) < deferral->timed_until[frame->id])
        return;
    deferral->counters[frame->id] |= SHORT_CALLS_UNTIMED;
    function_id_set_untimed(frame->point.function, true);
}

/* An untimed call in which the kernel has ticked may be long though that cannot be proved. */
static bool is_short(struct call_deferral *deferral, const struct call_frame *frame)
{
    uint64_t now = clock_ticks(), stall = 0;
    if (!frame->ticks) {
        stall = now - deferral->region->latest_ticks;
        call_deferral_glance(deferral, now);
    }
    uint64_t ticks = now > frame->ticks ? now - frame->ticks : 0;
    if (ticks >= deferral->min_ticks || stall >= deferral->stall_ticks)
        keep_timed(deferral, frame, CALLS_AFTER_STALL, 0);
    else if ((deferral->counters[frame->id] + 1) % DEFERRAL_BATCH == 0)
        judge(deferral, frame, ticks);
    return ticks < deferral->min_ticks;
}

bool call_deferral_drop(struct buffer *buffer)
{
    struct call_deferral *deferral = call_state(buffer)->deferral;
    if (!buffer->write_held || deferral->stack->top <= deferral->written)
        return false;
    const struct call_frame *frame = deferral->stack->top;
    if ((frame->ticks || kernel_tick(deferral) != deferral->tick_seen) && !is_short(deferral, frame))
        return false;
    unwritten_call_of(deferral, frame)->function = 0;
    deferral->counters[frame->id]++;
    deferral->stack->top--;
    return true;
}

bool call_deferral_hold(struct buffer *buffer, const void *record, size_t size)
{
    if (!buffer->write_held)
        return false;
    struct call_deferral *deferral = call_state(buffer)->deferral;
    struct call_frame *top = deferral->stack->top;
    size_t used = 0;
    for (const struct call_frame *frame = top; frame > deferral->written; frame--)
        used += frame->held_size;
    if (top == deferral->written || used + size > DEFERRAL_HELD_SIZE || used + size > deferral->room / 2) {
        buffer_write_held(buffer);
        return false;
    }
    bulk_memory_copy(deferral->held + used, record, size);
    top->held_size += (uint16_t)size;
    return true;
}

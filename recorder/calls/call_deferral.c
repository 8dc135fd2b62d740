/* Built without vector registers: the call hooks come here before they have saved those. */
#include "recorder/calls/call_deferral.h"

#include "bulk_memory.h"
#include "recorder/calls/call_summary.h"
#include "recorder/calls/function_ids.h"
#include "recorder/os/clock.h"

enum { CALLS_PER_GLANCE = 1024 };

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

static uint64_t kernel_tick(const struct call_deferral *deferral)
{
    typedef uint64_t unaligned __attribute__((aligned(1)));
    return *(const volatile unaligned *)deferral->tick_stamp;
}

/* Half of the buffer's room is for entries, and half for what is held with them. */
static void aim(struct buffer *buffer, struct call_frame *written)
{
    struct call_deferral *deferral = call_state(buffer)->deferral;
    ptrdiff_t most = deferral->room / 2 / DEFERRAL_RECORD_SIZE;
    most = most < SHORT_CALLS_MAX_OPEN ? most : SHORT_CALLS_MAX_OPEN;
    deferral->written = written;
    deferral->last = (most < deferral->stack->last - written ? written + most : deferral->stack->last) -
                     DEFERRAL_MOST_GATHERED;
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

static void follow_reset_in_slots(struct call_deferral *deferral, uint32_t resets)
{
    struct untimed_calls *region = deferral->slots.region;
    for (uint32_t slot = 1; slot <= deferral->slots.last; slot++) {
        deferral->timed_until[region->functions[slot]] -= (int64_t)region->counts[slot];
        region->counts[slot] = 0;
    }
    atomic_thread_fence(memory_order_release);
    region->resets = resets;
}

void call_deferral_open_gate(struct buffer *buffer)
{
    const struct call_deferral *deferral = call_state(buffer)->deferral;
    if (!buffer->write_held || !deferral->slots.region || !deferral->tick_seen ||
        control_state_of(deferral->stack->control) != CONTROL_RECORDING)
        return;
    untimed_gate.stack_pointers = deferral->slots.region->stack_pointers;
    untimed_gate.control = buffer->control;
    untimed_gate.control_seen = buffer->control_seen;
    atomic_signal_fence(memory_order_seq_cst);
    untimed_gate.tick = deferral->tick_seen;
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
    if (deferral->slots.region && deferral->slots.region->resets != buffer_resets(buffer))
        follow_reset_in_slots(deferral, buffer_resets(buffer));
    deferral->room = (uint32_t)room;
    deferral->stack = stack;
    aim(buffer, stack->top);
    for (size_t i = 0; i < SHORT_CALLS_MAX_OPEN && region->open[i].function; i++)
        region->open[i].function = 0;
    atomic_thread_fence(memory_order_release);
    region->thread = buffer->thread_number;
    region->block_order = buffer->block_count;
    region->block_bytes = (uint64_t)(buffer->next - buffer->records);
    buffer->write_held = write;
    bool is_plain = !clock_kernel_reader && control_state_of(stack->control) == CONTROL_RECORDING;
    state->plain_deferral = is_plain ? deferral : NULL;
    call_deferral_open_gate(buffer);
    return true;
}

void call_deferral_close_first_tier(struct buffer *buffer)
{
    call_state(buffer)->plain_deferral = NULL;
    if (call_state(buffer)->deferral)
        untimed_gate.tick = UNTIMED_GATE_CLOSED;
}

void call_deferral_disarm(struct buffer *buffer)
{
    call_deferral_close_first_tier(buffer);
    buffer->write_held = NULL;
}

static void publish(const struct call_deferral *deferral, const struct call_frame *frame)
{
    struct unwritten_call *call = unwritten_call_of(deferral, frame);
    call->ticks = frame->ticks;
    call->stack_pointer = (uint32_t)frame->point.stack_pointer;
    atomic_thread_fence(memory_order_release);
    call->function = frame->id;
}

/* A call that was hooked after this one's entry lies below it, and near its parent: or else it would have
 * taken the second tier, which gathers. */
static struct call_frame *parent_of(const struct call_deferral *deferral, uintptr_t stack_pointer)
{
    struct call_frame *top = deferral->stack->top, *frame = top;
    while (frame > deferral->written && frame->point.stack_pointer < stack_pointer &&
           frame[-1].point.stack_pointer - frame->point.stack_pointer <= CALL_NEAR_BYTES)
        frame--;
    return frame->point.stack_pointer > stack_pointer ? frame : top;
}

static void insert(struct call_deferral *deferral, const struct gathered_call *call)
{
    struct call_stack *stack = deferral->stack;
    struct call_frame *parent = parent_of(deferral, call->stack_pointer), *frame = stack->top + 1;
    for (; frame > parent + 1; frame--) {
        *frame = frame[-1];
        publish(deferral, frame);
    }
    frame->point = (struct call_point){
        .stack_pointer = call->stack_pointer, .function = call->function, .source = SOURCE_REWRITTEN};
    frame->id = call->id;
    frame->traits = FUNCTION_UNTIMED;
    frame->ticks = 0;
    frame->held_size = frame->was_joined = 0;
    frame->above_jump = call_stack_is_above_jump(stack, parent, call->stack_pointer);
    publish(deferral, frame);
    atomic_signal_fence(memory_order_seq_cst);
    stack->top++;
}

void call_deferral_gather(struct buffer *buffer)
{
    struct call_deferral *deferral = call_state(buffer)->deferral;
    if (!buffer->write_held || !deferral->slots.last ||
        deferral->until_glance_gathered == untimed_gate.until_glance)
        return;
    deferral->until_glance_gathered = untimed_gate.until_glance;
    struct gathered_call calls[DEFERRAL_MOST_GATHERED];
    ptrdiff_t overshoot = deferral->stack->top - deferral->last;
    size_t count = untimed_slots_gather(&deferral->slots, deferral->written->point.stack_pointer, calls,
                                        DEFERRAL_MOST_GATHERED - (overshoot > 0 ? overshoot : 0));
    for (size_t i = 0; i < count; i++)
        insert(deferral, &calls[i]);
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
    if (untimed_gate.tick != UNTIMED_GATE_CLOSED)
        untimed_gate.tick = tick;
    deferral->region->latest_ticks = now;
    deferral->until_glance_gathered = untimed_gate.until_glance = CALLS_PER_GLANCE;
}

void call_deferral_enter(struct call_deferral *deferral, struct call_frame *frame)
{
    bool glances = --untimed_gate.until_glance < 0 || kernel_tick(deferral) != deferral->tick_seen;
    frame->ticks = glances || !(frame->traits & FUNCTION_UNTIMED) ? clock_ticks() : 0;
    frame->held_size = frame->was_joined = 0;
    if (glances)
        call_deferral_glance(deferral, frame->ticks);
    publish(deferral, frame);
}

static int64_t short_calls_of(const struct call_deferral *deferral, const struct call_frame *frame)
{
    return (int64_t)((deferral->counters[frame->id] & ~SHORT_CALLS_UNTIMED) +
                     untimed_slots_count(&deferral->slots, frame->id));
}

static void keep_timed(struct call_deferral *deferral, const struct call_frame *frame, int64_t calls,
                       int64_t spare)
{
    int64_t count = short_calls_of(deferral, frame), *until = &deferral->timed_until[frame->id];
    if (*until < count + MOST_CALLS_AHEAD)
        *until = (*until > count - spare ? *until : count - spare) + calls;
    if (*until > count && function_id_set_untimed(frame->point.function, false))
        untimed_slots_withdraw(frame->point.function);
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
    /* The other kinds of call need their frame at the next hook. */
    if (frame->point.source == SOURCE_REWRITTEN && !frame->was_joined)
        untimed_slots_offer(frame->point.function, frame->id);
}

/* An untimed call in which the kernel has ticked may be long though that cannot be proved. */
static bool is_short(struct call_deferral *deferral, const struct call_frame *frame)
{
    uint64_t now = clock_ticks(), stall = 0;
    /* The interrupt of a kernel tick can make a call long by itself. */
    uint64_t long_ticks =
        kernel_tick(deferral) != deferral->tick_seen ? deferral->stall_ticks : deferral->min_ticks;
    if (!frame->ticks) {
        stall = now - deferral->region->latest_ticks;
        call_deferral_glance(deferral, now);
    }
    uint64_t ticks = now > frame->ticks ? now - frame->ticks : 0;
    if (ticks >= long_ticks || stall >= deferral->stall_ticks)
        keep_timed(deferral, frame, CALLS_AFTER_STALL, 0);
    else if ((deferral->counters[frame->id] + 1) % DEFERRAL_BATCH == 0)
        judge(deferral, frame, ticks);
    return ticks < deferral->min_ticks;
}

static bool count_top(struct call_deferral *deferral)
{
    unwritten_call_of(deferral, deferral->stack->top)->function = 0;
    deferral->counters[deferral->stack->top->id]++;
    deferral->stack->top--;
    return true;
}

bool call_deferral_drop_at_once(struct buffer *buffer, uintptr_t function, uintptr_t stack_pointer)
{
    struct call_deferral *deferral = call_state(buffer)->deferral;
    if (!buffer->write_held || kernel_tick(deferral) != deferral->tick_seen)
        return false;
    const struct call_frame *top = deferral->stack->top;
    if (top->point.stack_pointer != stack_pointer)
        return untimed_slots_release_own(&deferral->slots, function, stack_pointer);
    if (top <= deferral->written || top->point.source == SOURCE_INSTRUMENTED)
        return false;
    bool is_plain = !top->ticks || (clock_ticks() - top->ticks < deferral->min_ticks &&
                                    (deferral->counters[top->id] + 1) % DEFERRAL_BATCH != 0);
    return is_plain && count_top(deferral);
}

bool call_deferral_drop(struct buffer *buffer)
{
    struct call_deferral *deferral = call_state(buffer)->deferral;
    if (!buffer->write_held || deferral->stack->top <= deferral->written)
        return false;
    const struct call_frame *frame = deferral->stack->top;
    if ((frame->ticks || kernel_tick(deferral) != deferral->tick_seen) && !is_short(deferral, frame))
        return false;
    return count_top(deferral);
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

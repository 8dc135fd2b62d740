/* Built without vector registers: the call hooks come here before they have saved those. */
#include "recorder/calls/call_summary.h"

#include <errno.h>

#include "recorder/base/guarded_word.h"
#include "recorder/base/varint.h"
#include "recorder/calls/slowest_calls.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"
#include "recorder/store/ring/ring.h"
#include "recorder/store/ring/summary.h"
#include "recorder/store/thread.h"

/* These belong to whoever holds the ring's lock. */
static struct totals stored, carried;

/* Where the tally could not be provided, the image has stopped. */
static uint64_t *sums_of(struct buffer *buffer, uint32_t function)
{
    static uint64_t discarded[TOTALS_SUMS];
    struct call_state *state = call_state(buffer);
    struct tally *tally = state->tally;
    if (unlikely(!tally || totals_count(&tally->totals) >= tally->totals.capacity))
        return discarded;
    struct totals_entry *entry = totals_entry(&tally->totals, function);
    if (state->plain_tally)
        state->plain_tally->hints[function % CALL_TALLY_HINTS] = (uint16_t)(entry - tally->totals.entries);
    return entry->counts;
}

static uint64_t take_self_ticks(const struct buffer *buffer, struct call_stack *stack)
{
    uint64_t ticks = buffer->ticks > stack->summary_ticks ? buffer->ticks - stack->summary_ticks : 0;
    stack->summary_ticks = buffer->ticks;
    return ticks;
}

static void open_calls(uint64_t *sums, uint64_t count, uint64_t ticks)
{
    sums[SUM_OPEN] += count;
    sums[SUM_TOTAL_TICKS] -= count * ticks;
}

static void close_calls(uint64_t *sums, uint64_t count, uint64_t ticks)
{
    open_calls(sums, 0 - count, ticks);
}

void call_summary_count_entry(struct buffer *buffer, struct call_stack *stack, struct call_frame *frame,
                              bool is_new)
{
    uint64_t parent_ticks = take_self_ticks(buffer, stack);
    if (frame - 1 > stack->frames && parent_ticks)
        sums_of(buffer, frame[-1].id)[SUM_SELF_TICKS] += parent_ticks;
    uint64_t *sums = frame->sums = sums_of(buffer, frame->id);
    sums[SUM_CALLS] += is_new;
    frame->is_outermost = !sums[SUM_OPEN];
    open_calls(sums, frame->is_outermost, buffer->ticks);
}

void call_summary_count_end(struct buffer *buffer, struct call_stack *stack, enum summary_ending ending)
{
    const struct call_frame *frame = stack->top;
    uint64_t *sums = sums_of(buffer, frame->id);
    bool is_counted = call_stack_depth(stack) > stack->uncounted;
    sums[SUM_RETURNS] += ending != SUMMARY_LEFT && is_counted;
    if (is_counted && ending != SUMMARY_UNSEEN && buffer->ticks > frame->ticks + sums[MAX_TICKS])
        sums[MAX_TICKS] = buffer->ticks - frame->ticks;
    sums[SUM_SELF_TICKS] += take_self_ticks(buffer, stack);
    close_calls(sums, frame->is_outermost, buffer->ticks);
}

void call_summary_count_return(struct buffer *buffer, uint32_t function)
{
    sums_of(buffer, function)[SUM_RETURNS]++;
}

void call_summary_prepare(struct buffer *buffer, uint32_t entries)
{
    struct tally **tally = &call_state(buffer)->tally;
    if (*tally && tally_is_full(*tally))
        buffer_seal(buffer);
    if (call_summary_can_take(buffer, entries))
        return;
    call_state(buffer)->plain_tally = NULL;
    tally_provide(tally, NULL, entries, buffer_resets(buffer));
}

void call_summary_open_first_tier(struct buffer *buffer, struct call_stack *stack)
{
    struct call_state *state = call_state(buffer);
    if (!state->tally || state->tally->resets != buffer_resets(buffer))
        return;
    if (!state->tally_view && !(state->tally_view = memory_allocate(sizeof *state->tally_view))) {
        output_fail(-ENOMEM);
        return;
    }
    for (struct call_frame *frame = stack->top; frame > stack->plain; frame--) {
        const struct totals_entry *entry = totals_find(&state->tally->totals, frame->id);
        if (entry)
            frame->sums = (uint64_t *)entry->counts;
        else
            stack->plain = frame;
    }
    if (stack->summary_ticks > buffer->ticks)
        stack->summary_ticks = buffer->ticks;
    state->tally_view->stack = stack;
    state->tally_view->entries = state->tally->totals.entries;
    state->plain_tally = state->tally_view;
}

struct call_stack *call_summary_current_stack(const struct buffer *buffer)
{
    struct call_stack *stack = call_stack_of_thread;
    bool is_current = stack && buffer == buffer_of_thread && buffer->level == 0 &&
                      stack->image_id == image_id() && stack->control == guarded_value(*buffer->control);
    return is_current ? stack : NULL;
}

void call_summary_release(struct buffer *buffer)
{
    memory_free(call_state(buffer)->tally_view, sizeof(struct tally_view));
}

void call_summary_inherit(struct buffer *buffer, struct call_stack *stack)
{
    stack->summary_ticks = buffer->ticks;
    for (struct call_frame *frame = stack->frames + 1; frame <= stack->top; frame++) {
        frame->is_outermost = false;
        frame->ticks = buffer->ticks;
        if (call_summary_is_kept() && call_summary_can_take(buffer, CALL_SUMMARY_ENTRIES))
            call_summary_count_entry(buffer, stack, frame, false);
    }
}

static bool start(uint64_t limit)
{
    (void)limit;
    slowest_calls_forget();
    stored = carried = (struct totals){0};
    return true;
}

static void release(void)
{
    totals_deinit(&stored);
    totals_deinit(&carried);
}

static void reset(void)
{
    totals_clear(&stored);
    slowest_calls_forget();
}

static bool add_entry(struct totals *totals, const struct totals_entry *part)
{
    struct totals_entry *entry = totals_provide(totals, part->key);
    for (int sum = 0; entry && sum <= SUM_OPEN; sum++)
        entry->counts[sum] += part->counts[sum];
    if (entry && part->counts[MAX_TICKS] > entry->counts[MAX_TICKS])
        entry->counts[MAX_TICKS] = part->counts[MAX_TICKS];
    return entry != NULL;
}

/* Calls that are still open count up to `ticks`, and are opened again in `carried`. */
static bool store_entry(struct totals_entry *entry, uint64_t ticks)
{
    uint64_t open = entry->counts[SUM_OPEN];
    if ((int64_t)open > 0) {
        struct totals_entry *rest = totals_provide(&carried, entry->key);
        if (!rest)
            return false;
        close_calls(entry->counts, open, ticks);
        open_calls(rest->counts, open, ticks);
    }
    return add_entry(&stored, entry);
}

/* The reader times open calls from the next block's start, so the summary must reach that far: the thread may
 * have waited, or made no call, for long. Returns the time up to which they count. */
static uint64_t count_until_now(const struct buffer *buffer, struct tally *tally)
{
    struct call_stack *stack = call_summary_current_stack(buffer);
    if (!stack || call_stack_depth(stack) == 0 || !totals_find(&tally->totals, stack->top->id))
        return buffer->ticks;
    uint64_t now = clock_ticks();
    now = now > buffer->ticks ? now : buffer->ticks;
    if (now > stack->summary_ticks)
        totals_entry(&tally->totals, stack->top->id)->counts[SUM_SELF_TICKS] += now - stack->summary_ticks;
    stack->summary_ticks = now;
    return now;
}

static bool add_block(struct buffer *buffer)
{
    struct tally *tally = call_state(buffer)->tally;
    if (!tally)
        return true;
    if (buffer == buffer_of_thread && call_state(buffer)->is_ready)
        slowest_calls_outlast_block(buffer, call_stack_of_thread);
    uint64_t ticks = count_until_now(buffer, tally);
    bool has_memory = true;
    totals_clear(&carried);
    for (uint32_t index = 0; tally->resets == ring_resets() && index < totals_count(&tally->totals); index++)
        has_memory &= store_entry(&tally->totals.entries[index], ticks);
    tally_restart(tally, totals_count(&carried));
    for (uint32_t index = 0; index < totals_count(&carried); index++)
        has_memory &= add_entry(&tally->totals, &carried.entries[index]);
    return has_memory;
}

static void end_thread(struct buffer *buffer, uint64_t ticks)
{
    struct tally *tally = call_state(buffer)->tally;
    for (uint32_t index = 0; tally && index < totals_count(&tally->totals); index++) {
        uint64_t *sums = tally->totals.entries[index].counts;
        close_calls(sums, sums[SUM_OPEN], ticks);
    }
}

static size_t entry_count(void)
{
    return totals_count(&stored);
}

static size_t most_bytes(void)
{
    return (1 + entry_count() * (2 + SUM_WRITTEN_COUNT)) * VARINT_MAX_SIZE;
}

static uint8_t *write_section(uint8_t *next, enum checkpoint_section section)
{
    if (section != CHECKPOINT_TOTALS)
        return next;
    next = put_varint(next, entry_count());
    for (size_t index = 0; index < entry_count(); index++) {
        next = put_varint(next, stored.entries[index].key);
        for (int sum = 0; sum < SUM_WRITTEN_COUNT; sum++)
            next = put_varint(next, zigzag_encode((int64_t)stored.entries[index].counts[sum]));
    }
    for (size_t index = 0; index < entry_count(); index++)
        next = put_varint(next, stored.entries[index].counts[MAX_TICKS]);
    return next;
}

const struct summary call_summary = {start,      release,     reset,      add_block,
                                     end_thread, entry_count, most_bytes, write_section};

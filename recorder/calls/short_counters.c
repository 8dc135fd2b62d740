#include "recorder/calls/short_counters.h"

#include <errno.h>

#include "recorder/calls/call_deferral.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/os/tick_watch.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"
#include "recorder/store/file/regions.h"
#include "recorder/store/problems.h"
#include "recorder/store/ring/stream.h"
#include "recorder/store/thread.h"

enum {
    CALIBRATION_TICKS = 300000, /* about 0.1 ms, which tells the rate within 0.1% */
    BRIEF_NS = 1000,            /* in a longer call, the clock is a small part */
    STALL_NS = 250000,          /* more than the calls between two glances take in a hot loop */
    LONGEST_KERNEL_TICK_NS = 10000000,
    RATE_BITS = 32,
    RING_SHARE = 8, /* all counters together take at most this part of the limit */
};

static _Atomic uint64_t mapped_bytes;
static _Atomic bool has_told_of_refusal;

/* In fixed point, which leaves the program's floating-point flags alone. */
static uint64_t ticks_of(uint64_t nanoseconds)
{
    static _Atomic uint64_t rate;
    if (clock_kernel_reader)
        return nanoseconds;
    if (rate == 0) {
        struct clock_anchor start = image_status()->identity.start, now;
        do
            now = clock_anchor_now();
        while (now.ticks - start.ticks < CALIBRATION_TICKS);
        uint64_t span_ns = now.monotonic_ns - start.monotonic_ns;
        rate = (int64_t)span_ns > 0
                   ? (uint64_t)(((unsigned __int128)(now.ticks - start.ticks) << RATE_BITS) / span_ns)
                   : UINT64_C(1) << RATE_BITS;
    }
    return (uint64_t)((unsigned __int128)nanoseconds * rate >> RATE_BITS);
}

/* With a margin for one that comes late. */
static uint64_t kernel_tick_ns(void)
{
    struct timespec period = {.tv_nsec = LONGEST_KERNEL_TICK_NS};
    os_call(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &period);
    return (uint64_t)(period.tv_nsec + period.tv_nsec / 4);
}

static struct call_deferral *new_deferral(void)
{
    struct call_deferral *deferral = memory_allocate(sizeof *deferral);
    if (!deferral)
        return NULL;
    tick_watch_start();
    uint64_t min_ns = image_settings.min_time_ns;
    deferral->min_ticks = ticks_of(min_ns);
    deferral->brief_ticks = ticks_of(BRIEF_NS);
    deferral->stall_ticks = ticks_of(min_ns > STALL_NS ? min_ns : STALL_NS);
    deferral->kernel_tick_ticks = ticks_of(kernel_tick_ns());
    deferral->tick_stamp = tick_watch_works() ? tick_watch_stamp_address() : &tick_watch_constant;
    return deferral;
}

static bool ring_has_room(size_t size, unsigned share)
{
    if (!ring_is_on() || atomic_fetch_add(&mapped_bytes, size) + size <= ring_limit / share)
        return true;
    mapped_bytes -= size;
    return false;
}

static bool ring_allows(size_t size)
{
    if (ring_has_room(size, RING_SHARE))
        return true;
    if (!atomic_exchange(&has_told_of_refusal, true))
        problem_note(false,
                     "LIBTRACE_MAX_SIZE left no room for more counters of short calls, so some of those "
                     "have events all the same");
    return false;
}

/* Nothing may change it afterwards. */
static void seal_region(void *region, size_t size)
{
    region_header_of(region)->contents =
        guarded_pack(UINT64_C(1) << 32 | checksum_bytes(CHECKSUM_SEED, region, size));
}

static void seal(struct short_calls *region, size_t counter_count)
{
    region->thread = 0;
    seal_region(region, sizeof *region + counter_count * sizeof(uint64_t));
}

/* The new counters start from 0. */
static bool enlarge_timed_until(struct call_deferral *deferral, size_t count)
{
    int64_t *larger = memory_allocate(count * sizeof *larger);
    if (!larger)
        return output_fail(-ENOMEM);
    for (uint32_t id = 0; id < deferral->counter_count; id++)
        larger[id] = deferral->timed_until[id] - (int64_t)(deferral->counters[id] & ~SHORT_CALLS_UNTIMED);
    memory_free(deferral->timed_until, deferral->counter_count * sizeof *larger);
    deferral->timed_until = larger;
    return true;
}

static bool enlarge(struct buffer *buffer, struct call_deferral *deferral, uint32_t id)
{
    const size_t head = REGION_DATA_OFFSET + sizeof(struct short_calls);
    size_t size = os_page_size();
    while (size < head + (id + 1) * sizeof(uint64_t))
        size *= 2;
    if ((deferral->is_refused = !ring_allows(size)))
        return true;
    size_t count = (size - head) / sizeof(uint64_t);
    struct short_calls *old = deferral->region;
    struct short_calls *region =
        region_map((enum region_kind)REGION_SHORT_CALLS, buffer->number, 0, size - REGION_DATA_OFFSET, NULL);
    if (!region || !enlarge_timed_until(deferral, count))
        return false;
    *region = old ? *old : (struct short_calls){.resets = buffer_resets(buffer)};
    if (old)
        seal(old, deferral->counter_count);
    deferral->open_bias += (uintptr_t)region - (uintptr_t)old;
    deferral->region = region;
    deferral->counters = region->counters;
    deferral->counter_count = (uint32_t)count;
    return true;
}

/* Slots only save time, so they leave most of a ring's share to the counters. */
static bool map_slots(struct buffer *buffer, struct untimed_slots *slots)
{
    if ((slots->is_refused = !ring_has_room(REGION_DATA_OFFSET + sizeof *slots->region, 4 * RING_SHARE)))
        return true;
    struct untimed_calls *region =
        region_map((enum region_kind)REGION_UNTIMED_CALLS, buffer->number, 0, sizeof *region, NULL);
    if (!region)
        return false;
    region->resets = buffer_resets(buffer);
    for (size_t slot = 0; slot < UNTIMED_SLOT_COUNT; slot++)
        region->stack_pointers[slot] = UNTIMED_SLOT_PASSED_OVER;
    slots->region = region;
    call_deferral_open_gate(buffer);
    return true;
}

static bool provide(struct buffer *buffer, struct call_deferral *deferral, uint32_t id)
{
    struct untimed_slots *slots = &deferral->slots;
    if (!slots->region && untimed_slots_await_adoption(slots) && !map_slots(buffer, slots))
        return false;
    do {
        if (id >= deferral->counter_count && !enlarge(buffer, deferral, id))
            return false;
        slots->is_refused |= id >= deferral->counter_count;
    } while ((id = untimed_slots_adopt(slots, deferral->counter_count)));
    return true;
}

bool short_counters_provide(struct buffer *buffer, uint32_t id)
{
    struct call_deferral **deferral = &call_state(buffer)->deferral;
    if (*deferral && id < (*deferral)->counter_count && !untimed_slots_await_adoption(&(*deferral)->slots))
        return true;
    int saved_errno = errno;
    uint64_t signals = os_block_signals();
    bool is_provided =
        *deferral || (*deferral = new_deferral()) ? provide(buffer, *deferral, id) : output_fail(-ENOMEM);
    os_restore_signals(signals);
    errno = saved_errno;
    return is_provided;
}

void short_counters_seal(enum image_ending ending)
{
    if (ending != ENDING_EXIT || !call_state(buffer_of_thread)->deferral)
        return;
    struct buffer *buffer = buffer_enter();
    if (!buffer)
        return;
    struct call_deferral *deferral = call_state(buffer)->deferral;
    if (deferral && deferral->region) {
        seal(deferral->region, deferral->counter_count);
        if (deferral->slots.region)
            seal_region(deferral->slots.region, sizeof *deferral->slots.region);
        /* Its later calls have events. */
        memory_free(deferral->timed_until, deferral->counter_count * sizeof *deferral->timed_until);
        *deferral = (struct call_deferral){.is_refused = true, .slots.is_refused = true};
    }
    buffer_leave(buffer);
}

void short_counters_release(struct buffer *buffer)
{
    struct call_deferral *deferral = call_state(buffer)->deferral;
    if (deferral)
        memory_free(deferral->timed_until, deferral->counter_count * sizeof *deferral->timed_until);
    memory_free(deferral, sizeof *deferral);
}

void short_counters_forget_parent(void)
{
    mapped_bytes = 0;
    has_told_of_refusal = false;
}

#include "recorder/heap/heap_order.h"

#include <stdatomic.h>
#include <sys/single_threaded.h>

#include "recorder/heap/heap_state.h"
#include "recorder/heap/resident.h"
#include "recorder/os/clock.h"

#define SHARED UINT32_MAX

enum {
    STAMPS_PER_TICK = 32,
    FIRST_STAMPS_WITH_THREADS = 16384,
    EVENTS_BETWEEN_STAMPS = 512,
    EVENTS_BEFORE_WATCHING = 2048,
    /* Without the kernel's word, a tick is so many bits of the time stamp counter: under a millisecond. */
    OWN_TICK_SHIFT = 20,
    STANDSTILL_SHIFT = 27
};

_Atomic uint32_t heap_order_owners[ORDER_STRETCH_COUNT];

static _Atomic bool has_owners;
static __thread uint32_t unwatched_events;

static bool claim(const struct buffer *buffer, uintptr_t address)
{
    _Atomic uint32_t *stretch = heap_order_owner(address);
    uint32_t owner = atomic_load_explicit(stretch, memory_order_relaxed), own = buffer->number + 1;
    if (owner == own)
        return true;
    if (!owner) {
        has_owners = true;
        if (atomic_compare_exchange_strong(stretch, &owner, own))
            return true;
    }
    if (owner != SHARED)
        *stretch = SHARED;
    return false;
}

static bool stamp(struct buffer *buffer, uint64_t ticks)
{
    buffer_stamp(buffer, ticks);
    return unlikely(resident_is_due(ticks)) && resident_record(buffer, ticks);
}

void heap_order_stamp(struct buffer *buffer)
{
    stamp(buffer, clock_ticks_after());
}

/* A thread that does little has an exact time on every event. */
static void renew_credit(struct heap_state *state, uint64_t tick)
{
    if (!state->tick_seen && !__libc_single_threaded)
        state->stamp_credit = FIRST_STAMPS_WITH_THREADS;
    if (tick != state->tick_seen && state->stamp_credit < STAMPS_PER_TICK)
        state->stamp_credit = STAMPS_PER_TICK;
    state->tick_seen = tick;
}

static bool order_by_counter(struct buffer *buffer, bool must_stamp)
{
    struct heap_state *state = heap_state(buffer);
    uint64_t ticks = must_stamp ? clock_ticks_after() : clock_ticks();
    renew_credit(state, ticks >> OWN_TICK_SHIFT);
    bool took_map = (must_stamp || state->stamp_credit > 0) && stamp(buffer, ticks);
    state->stamp_credit -= state->stamp_credit > 0;
    state->until_stamp = 0;
    if (++unwatched_events == EVENTS_BEFORE_WATCHING)
        tick_watch_start();
    return took_map;
}

bool heap_order_slowly(struct buffer *buffer, uintptr_t address, bool is_large)
{
    bool must_stamp = !claim(buffer, address) || is_large || buffer->time_is_due;
    if (!tick_watch_works())
        return order_by_counter(buffer, must_stamp);
    struct heap_state *state = heap_state(buffer);
    uint64_t ticks = clock_ticks_after(), tick = tick_watch_read();
    if (tick == state->tick_seen && ticks > buffer->ticks && (ticks - buffer->ticks) >> STANDSTILL_SHIFT)
        tick_watch_abandon();
    renew_credit(state, tick);
    state->stamp_credit -= state->stamp_credit > 0;
    state->until_stamp = state->stamp_credit > 0 ? 0 : EVENTS_BETWEEN_STAMPS;
    return stamp(buffer, ticks);
}

/* Writes only to the pages in use, as each write costs a forked child a fault. */
void heap_order_forget_all(void)
{
    for (size_t i = 0; has_owners && i < ORDER_STRETCH_COUNT; i++)
        if (atomic_load_explicit(&heap_order_owners[i], memory_order_relaxed))
            atomic_store_explicit(&heap_order_owners[i], 0, memory_order_relaxed);
}

#include "recorder/heap/history.h"

#include <string.h>

#include "recorder/base/varint.h"
#include "recorder/heap/amounts.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/store/ring/ring.h"

enum {
    SHARE_OF_LIMIT = 32,
    LEAST_SPACING_TICKS = 1 << 24,
    SPACING_SHARE_OF_RUN = 24,
    SPACING_TICKS_PER_STACK = 20000, /* keeps points under a hundredth of the time */
    MAGNITUDES = 64,
    POINT_FRAME_SIZE = 3 * VARINT_MAX_SIZE + 1
};

struct point {
    uint64_t ticks;
    uint8_t *bytes;
    size_t size, allocated;
};

static struct point points[RING_MAX_POINTS];
static size_t point_count;
static uint64_t start_ticks;
static _Atomic uint64_t resident_bytes;
static struct totals open_blocks;
_Atomic uint64_t history_due_ticks;

void history_note_resident(uint64_t bytes)
{
    resident_bytes = bytes;
}

static void remove_point(size_t index)
{
    memory_free(points[index].bytes, points[index].allocated);
    memmove(points + index, points + index + 1, (--point_count - index) * sizeof *points);
}

void history_start(void)
{
    while (point_count > 0)
        remove_point(point_count - 1);
    start_ticks = clock_ticks();
    history_due_ticks = start_ticks + LEAST_SPACING_TICKS;
}

void history_release(void)
{
    history_start();
    totals_deinit(&open_blocks);
}

void history_forget(void)
{
    point_count = 0;
    resident_bytes = 0;
    memset(&open_blocks, 0, sizeof open_blocks);
}

/* The one that leaves the shortest gap. */
static size_t least_missed_point(uint64_t now)
{
    size_t best = 0;
    uint64_t shortest = UINT64_MAX;
    for (size_t index = 0; index < point_count; index++) {
        uint64_t gap = (index + 1 < point_count ? points[index + 1].ticks : now) -
                       (index ? points[index - 1].ticks : start_ticks);
        if (gap < shortest) {
            shortest = gap;
            best = index;
        }
    }
    return best;
}

/* Without the open blocks, what a quiet thread allocates would show long after a busy one has freed it. Their
 * threads write on meanwhile, which can put a point out by the event that each is in. */
static void gather_open_blocks(struct totals *totals, const struct tally *tallies)
{
    totals_clear(&open_blocks);
    for (const struct tally *tally = tallies; tally; tally = tally->next) {
        uint32_t count = tally->resets == ring_resets() ? totals_count(&tally->totals) : 0;
        for (uint32_t index = 0; index < count; index++) {
            struct totals_entry entry = tally->totals.entries[index];
            if (totals_provide(totals, entry.key))
                amounts_add(&open_blocks, &entry);
        }
    }
}

static struct totals_entry present_entry(const struct totals *totals, uint32_t index)
{
    struct totals_entry entry = totals->entries[index];
    const struct totals_entry *more = totals_find(&open_blocks, entry.key);
    for (int at = 0; more && at < AMOUNT_COUNT; at++)
        entry.estimates[at] += more->estimates[at];
    return entry;
}

/* A stack of magnitude M has at least floor_of(M) live bytes. */
static int magnitude_of(const struct totals_entry *entry)
{
    double bytes = entry->estimates[AMOUNT_LIVE_BYTES];
    return bytes < 1 ? 0 : bytes >= 0x1p62 ? MAGNITUDES - 1 : 64 - __builtin_clzll((uint64_t)bytes);
}

static uint64_t floor_of(int magnitude)
{
    return magnitude ? UINT64_C(1) << (magnitude - 1) : 0;
}

/* The least magnitude from which on all stacks fit, and how many bytes they take. */
static int choose_magnitude(const struct totals *totals, size_t *size)
{
    uint32_t sizes[MAGNITUDES] = {0};
    for (uint32_t index = 0; index < totals_count(totals); index++) {
        struct totals_entry entry = present_entry(totals, index);
        uint8_t encoded[AMOUNTS_MAX_SIZE];
        sizes[magnitude_of(&entry)] += (uint32_t)(amounts_encode(encoded, &entry) - encoded);
    }
    int magnitude = MAGNITUDES;
    for (*size = 0;
         magnitude > 0 && *size + sizes[magnitude - 1] <= ring_limit / SHARE_OF_LIMIT / RING_MAX_POINTS;)
        *size += sizes[--magnitude];
    return magnitude;
}

static void add_point(const struct totals *totals, uint64_t now)
{
    size_t size;
    int magnitude = choose_magnitude(totals, &size);
    struct point point = {.ticks = now, .allocated = size + POINT_FRAME_SIZE + AMOUNTS_MAX_SIZE};
    if (!(point.bytes = memory_allocate(point.allocated)))
        return;
    uint8_t *next = put_varint(put_varint(put_varint(point.bytes, now), resident_bytes), floor_of(magnitude));
    for (uint32_t index = 0; index < totals_count(totals); index++) {
        struct totals_entry entry = present_entry(totals, index);
        if (magnitude_of(&entry) >= magnitude)
            next = amounts_encode(next, &entry);
    }
    *next++ = 0;
    point.size = (size_t)(next - point.bytes);
    if (point_count == RING_MAX_POINTS)
        remove_point(least_missed_point(now));
    points[point_count++] = point;
}

void history_add_point(struct totals *totals, const struct tally *tallies)
{
    uint64_t now = clock_ticks();
    if (now < history_due_ticks)
        return;
    gather_open_blocks(totals, tallies);
    add_point(totals, now);
    uint64_t spacing = (now - start_ticks) / SPACING_SHARE_OF_RUN;
    uint64_t affordable = (uint64_t)totals_count(totals) * SPACING_TICKS_PER_STACK;
    spacing = spacing > affordable ? spacing : affordable;
    history_due_ticks = now + (spacing > LEAST_SPACING_TICKS ? spacing : LEAST_SPACING_TICKS);
}

size_t history_size(void)
{
    size_t size = VARINT_MAX_SIZE;
    for (size_t index = 0; index < point_count; index++)
        size += points[index].size;
    return size;
}

uint8_t *history_write(uint8_t *next)
{
    next = put_varint(next, point_count);
    for (size_t index = 0; index < point_count; index++)
        next = mempcpy(next, points[index].bytes, points[index].size);
    return next;
}

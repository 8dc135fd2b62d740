#include "recorder/ring/history.h"

#include "recorder/os/memory.h"
#include "recorder/ring/heap_encode.h"
#include "recorder/ring/state.h"
#include "recorder/ring/tally.h"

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
static uint64_t start_ticks, due_ticks;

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
    ring.next_point_ticks = due_ticks = start_ticks + LEAST_SPACING_TICKS;
}

void history_forget(void)
{
    point_count = 0;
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
static void gather_open_blocks(struct totals *open)
{
    totals_clear(open);
    for (const struct ring_tally *tally = ring.tallies; tally; tally = tally->next) {
        uint32_t count = tally->resets == ring.resets ? totals_count(&tally->totals) : 0;
        for (uint32_t index = 0; index < count; index++) {
            struct totals_entry entry = tally->totals.entries[index];
            if (!(entry.key & TOTALS_FUNCTION) &&
                totals_add(&ring.totals, &(struct totals_entry){.key = entry.key}))
                totals_add(open, &entry);
        }
    }
}

/* False for a function's. */
static bool present_entry(const struct totals *open, uint32_t index, struct totals_entry *entry)
{
    *entry = ring.totals.entries[index];
    const struct totals_entry *more = totals_find(open, entry->key);
    for (int at = 0; more && at < AMOUNT_COUNT; at++)
        entry->heap[at] += more->heap[at];
    return !(entry->key & TOTALS_FUNCTION);
}

/* A stack of magnitude M has at least floor_of(M) live bytes. */
static int magnitude_of(const struct totals_entry *entry)
{
    double bytes = entry->heap[AMOUNT_LIVE_BYTES];
    return bytes < 1 ? 0 : bytes >= 0x1p62 ? MAGNITUDES - 1 : 64 - __builtin_clzll((uint64_t)bytes);
}

static uint64_t floor_of(int magnitude)
{
    return magnitude ? UINT64_C(1) << (magnitude - 1) : 0;
}

/* The least magnitude from which on all stacks fit, and how many bytes they take. */
static int choose_magnitude(const struct totals *open, size_t *size)
{
    uint32_t sizes[MAGNITUDES] = {0};
    for (uint32_t index = 0; index < totals_count(&ring.totals); index++) {
        struct totals_entry entry;
        uint8_t encoded[HEAP_ENCODE_MAX_SIZE];
        if (present_entry(open, index, &entry))
            sizes[magnitude_of(&entry)] += (uint32_t)(heap_encode_stack(encoded, &entry) - encoded);
    }
    int magnitude = MAGNITUDES;
    for (*size = 0;
         magnitude > 0 && *size + sizes[magnitude - 1] <= ring_limit / SHARE_OF_LIMIT / RING_MAX_POINTS;)
        *size += sizes[--magnitude];
    return magnitude;
}

static void add_point(uint64_t now)
{
    struct totals *open = &ring.scratch;
    gather_open_blocks(open);
    size_t size;
    int magnitude = choose_magnitude(open, &size);
    struct point point = {.ticks = now, .allocated = size + POINT_FRAME_SIZE + HEAP_ENCODE_MAX_SIZE};
    if (!(point.bytes = memory_allocate(point.allocated)))
        return;
    uint8_t *next =
        put_varint(put_varint(put_varint(point.bytes, now), ring.resident_bytes), floor_of(magnitude));
    for (uint32_t index = 0; index < totals_count(&ring.totals); index++) {
        struct totals_entry entry;
        if (present_entry(open, index, &entry) && magnitude_of(&entry) >= magnitude)
            next = heap_encode_stack(next, &entry);
    }
    *next++ = 0;
    point.size = (size_t)(next - point.bytes);
    if (point_count == RING_MAX_POINTS)
        remove_point(least_missed_point(now));
    points[point_count++] = point;
}

void history_add_point(void)
{
    uint64_t now = clock_ticks();
    if (now >= due_ticks) {
        add_point(now);
        uint64_t spacing = (now - start_ticks) / SPACING_SHARE_OF_RUN;
        uint64_t affordable = (uint64_t)totals_count(&ring.totals) * SPACING_TICKS_PER_STACK;
        spacing = spacing > affordable ? spacing : affordable;
        due_ticks = now + (spacing > LEAST_SPACING_TICKS ? spacing : LEAST_SPACING_TICKS);
    }
    ring.next_point_ticks = due_ticks;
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

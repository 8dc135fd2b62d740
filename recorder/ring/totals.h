/* Sums by stack and by function, in the recorder's own memory. One writer at a time. Entries lie side by side
 * in the order of their first use, so that another thread may read them while none is moved. */
#ifndef RECORDER_RING_TOTALS_H
#define RECORDER_RING_TOTALS_H

#include <stdatomic.h>

#include "recorder/format/ring_records.h"
#include "recorder/ring/ring.h"

#define TOTALS_FUNCTION (UINT64_C(1) << 32)
#define TOTALS_POOL (UINT64_C(1) << 33)

struct totals_entry {
    uint64_t key; /* a stack's id, perhaps with TOTALS_POOL, or TOTALS_FUNCTION and a frame's */
    union {
        double heap[AMOUNT_COUNT];
        struct ring_call call;
    };
};

/* All zero is an empty table with no room. */
struct totals {
    struct totals_entry *entries;
    uint32_t *slots; /* twice as many: 1 + an entry's index, or 0 */
    _Atomic uint32_t count;
    uint32_t capacity;
};

static inline uint32_t *totals_slot(const struct totals *totals, uint64_t key)
{
    for (uint64_t at = key * UINT64_C(0x9e3779b97f4a7c15) >> 33;; at++) {
        uint32_t *slot = &totals->slots[at & (2 * totals->capacity - 1)];
        if (*slot == 0 || totals->entries[*slot - 1].key == key)
            return slot;
    }
}

static inline uint32_t totals_count(const struct totals *totals)
{
    return atomic_load_explicit(&totals->count, memory_order_acquire);
}

/* Needs room for one more. Uses no vector register: what lies past the count is kept zero. */
static inline struct totals_entry *totals_entry(struct totals *totals, uint64_t key)
{
    uint32_t *slot = totals_slot(totals, key);
    if (__builtin_expect(*slot == 0, 0)) {
        uint32_t count = totals_count(totals);
        totals->entries[count].key = key;
        atomic_store_explicit(&totals->count, count + 1, memory_order_release);
        *slot = count + 1;
    }
    return &totals->entries[*slot - 1];
}

/* Ticks are absolute, and may wrap on their way to a small sum. */
static inline void totals_add_call(struct ring_call *sum, const struct ring_call *part)
{
    sum->calls += part->calls;
    sum->returns += part->returns;
    sum->open += part->open;
    sum->total_ticks = (int64_t)((uint64_t)sum->total_ticks + (uint64_t)part->total_ticks);
    sum->self_ticks += part->self_ticks;
}

/* NULL if it has none. */
const struct totals_entry *totals_find(const struct totals *totals, uint64_t key);

/* Each is false if there is no memory. The first may move the entries. */
bool totals_make_room(struct totals *totals, uint32_t more);
bool totals_add(struct totals *totals, const struct totals_entry *part);

void totals_clear(struct totals *totals);
void totals_deinit(struct totals *totals);

#endif

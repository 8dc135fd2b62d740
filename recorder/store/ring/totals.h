/* Sums by key, in the recorder's own memory. One writer at a time. Entries lie side by side
 * in the order of their first use, so that another thread may read them while none is moved. */
#ifndef RECORDER_STORE_RING_TOTALS_H
#define RECORDER_STORE_RING_TOTALS_H

#include <stdatomic.h>
#include <stdbool.h>

#include "recorder/base/hash.h"

enum { TOTALS_SUMS = 7 /* with the key, a cache line */ };

struct totals_entry {
    uint64_t key;
    union { /* a table's user keeps to one */
        double estimates[TOTALS_SUMS];
        uint64_t counts[TOTALS_SUMS];
    };
};

/* All zero is an empty table with no capacity. */
struct totals {
    struct totals_entry *entries;
    uint32_t *slots; /* twice as many: 1 + an entry's index, or 0 */
    _Atomic uint32_t count;
    uint32_t capacity;
};

static inline uint32_t *totals_slot(const struct totals *totals, uint64_t key)
{
    for (uint64_t at = key * HASH_FACTOR >> 33;; at++) {
        uint32_t *slot = &totals->slots[at & (2 * totals->capacity - 1)];
        if (*slot == 0 || totals->entries[*slot - 1].key == key)
            return slot;
    }
}

static inline uint32_t totals_count(const struct totals *totals)
{
    return atomic_load_explicit(&totals->count, memory_order_acquire);
}

/* Needs capacity for one more. Uses no vector register: what lies past the count is kept zero. */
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

/* NULL if it has none. */
const struct totals_entry *totals_find(const struct totals *totals, uint64_t key);

/* These may move the entries, and give false or NULL if there is no memory. */
bool totals_reserve(struct totals *totals, uint32_t more);
struct totals_entry *totals_provide(struct totals *totals, uint64_t key);

void totals_clear(struct totals *totals);
void totals_deinit(struct totals *totals);

#endif

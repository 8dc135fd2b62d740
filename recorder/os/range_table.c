#include "recorder/os/range_table.h"

#include <stdatomic.h>

#define UNIT (UINT64_C(1) << RANGE_UNIT_SHIFT)
#define SIZE_MASK ((UINT64_C(1) << RANGE_SIZE_BITS) - 1)

static uint64_t entry_of(uint64_t first, uint64_t end)
{
    return first < end ? first << RANGE_SIZE_BITS | (end - first) : 0;
}

/* `used` is raised first, so that whoever removes the range looks far enough. */
static void add_entry(struct range_table *table, uint64_t entry)
{
    for (uint32_t index = 0; entry && index < RANGE_TABLE_CAPACITY; index++) {
        uint64_t empty = 0;
        if (atomic_load_explicit(&table->entries[index], memory_order_relaxed))
            continue;
        for (uint32_t used = table->used; used <= index;)
            atomic_compare_exchange_weak(&table->used, &used, index + 1);
        if (atomic_compare_exchange_strong(&table->entries[index], &empty, entry))
            return;
    }
    if (entry)
        table->has_overflowed = true;
}

void range_table_add(struct range_table *table, const void *start, size_t size)
{
    uint64_t first = (uintptr_t)start / UNIT, end = ((uintptr_t)start + size + UNIT - 1) / UNIT;
    if (end - first > SIZE_MASK || first >> (64 - RANGE_SIZE_BITS))
        table->has_overflowed = true;
    else
        add_entry(table, entry_of(first, end));
}

void range_table_remove(struct range_table *table, const void *start, size_t size)
{
    uint64_t first = (uintptr_t)start / UNIT, end = ((uintptr_t)start + size + UNIT - 1) / UNIT;
    for (uint32_t index = 0; index < table->used; index++) {
        uint64_t entry = atomic_load_explicit(&table->entries[index], memory_order_relaxed);
        for (;;) {
            uint64_t its_first = entry >> RANGE_SIZE_BITS, its_end = its_first + (entry & SIZE_MASK);
            if (its_end <= first || its_first >= end)
                break;
            if (atomic_compare_exchange_weak(&table->entries[index], &entry, entry_of(its_first, first))) {
                add_entry(table, entry_of(end, its_end));
                break;
            }
        }
    }
}

#include "recorder/store/ring/totals.h"

#include <string.h>

#include "recorder/os/memory.h"

enum { LEAST_CAPACITY = 16 };

const struct totals_entry *totals_find(const struct totals *totals, uint64_t key)
{
    uint32_t number = totals->capacity ? *totals_slot(totals, key) : 0;
    return number ? &totals->entries[number - 1] : NULL;
}

bool totals_reserve(struct totals *totals, uint32_t more)
{
    uint32_t count = totals_count(totals), capacity = totals->capacity ? totals->capacity : LEAST_CAPACITY;
    if (count + more <= totals->capacity)
        return true;
    while (capacity < count + more)
        capacity *= 2;
    struct totals larger = {
        .entries = memory_allocate(capacity * sizeof *larger.entries),
        .slots = memory_allocate(2 * sizeof *larger.slots * capacity),
        .capacity = capacity,
    };
    bool has_memory = larger.entries && larger.slots;
    for (uint32_t index = 0; has_memory && index < count; index++)
        *totals_entry(&larger, totals->entries[index].key) = totals->entries[index];
    totals_deinit(has_memory ? totals : &larger);
    if (has_memory)
        memcpy(totals, &larger, sizeof larger);
    return has_memory;
}

struct totals_entry *totals_provide(struct totals *totals, uint64_t key)
{
    return totals_reserve(totals, 1) ? totals_entry(totals, key) : NULL;
}

void totals_clear(struct totals *totals)
{
    if (totals_count(totals) == 0)
        return;
    memset(totals->entries, 0, totals_count(totals) * sizeof *totals->entries);
    memset(totals->slots, 0, 2 * sizeof *totals->slots * totals->capacity);
    totals->count = 0;
}

void totals_deinit(struct totals *totals)
{
    memory_free(totals->entries, totals->capacity * sizeof *totals->entries);
    memory_free(totals->slots, 2 * sizeof *totals->slots * totals->capacity);
    memset(totals, 0, sizeof *totals);
}

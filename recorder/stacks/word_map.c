#include "recorder/stacks/word_map.h"

#include <string.h>
#include <sys/mman.h>

#include "recorder/os/memory.h"
#include "recorder/state/image.h"

enum { FIRST_BITS = 9, QUADRUPLE_BELOW_BITS = 17, POPULATE_FROM_BITS = 11, HUGE_PAGES_FROM_BITS = 17 };

/* Raised before and after each removal, so that a copy made meanwhile cannot bring entries back. */
static _Atomic uint64_t removals_begun, removals_ended;

/* Only for a table that no other thread can see yet. */
static size_t copy_entries(uintptr_t from, uintptr_t to)
{
    size_t count = 0;
    for (size_t i = 0; i < word_table_size(from); i++) {
        uint64_t value = word_table_slots(from)[i].value, key = word_table_slots(from)[i].key;
        if (!value)
            continue;
        bool found;
        struct word_slot *slot = word_table_find(to, key, &found);
        atomic_store_explicit(&slot->key, key, memory_order_relaxed);
        atomic_store_explicit(&slot->value, value, memory_order_relaxed);
        count++;
    }
    return count;
}

static unsigned next_bits(uintptr_t table)
{
    unsigned bits = word_table_bits(table);
    return table ? bits + 1 + (bits < QUADRUPLE_BELOW_BITS) : FIRST_BITS;
}

/* The old table stays mapped, as other threads may still be reading it. */
static void grow(struct word_map *map, uintptr_t old)
{
    uint64_t removals = removals_ended;
    unsigned bits = next_bits(old);
    size_t bytes = sizeof(struct word_slot) << bits;
    void *slots = removals == removals_begun ? memory_map_pages(bytes) : NULL;
    if (!slots)
        return;
    /* Lookups are scattered, and each would also miss the TLB. All of the table is resident in any case. */
    if (bits >= HUGE_PAGES_FROM_BITS)
        os_call(SYS_madvise, slots, bytes, MADV_HUGEPAGE);
    /* Every page will be read and then written: two faults each, where this is one call. */
    if (bits >= POPULATE_FROM_BITS)
        os_call(SYS_madvise, slots, bytes, MADV_POPULATE_WRITE);
    uintptr_t table = (uintptr_t)slots | bits;
    size_t count = copy_entries(old, table);
    if (removals != removals_begun || !atomic_compare_exchange_strong(&map->table, &old, table)) {
        os_unmap(slots, bytes);
        return;
    }
    map->count = count;
    if (removals != removals_begun)
        for (size_t i = 0; i < word_table_size(table); i++)
            word_table_slots(table)[i].value = 0;
}

/* One thread at a time passes each sixteenth, so a growth that failed or was abandoned is tried again. */
static bool reserve_slot(struct word_map *map, uintptr_t table)
{
    size_t size = word_table_size(table), count = ++map->count;
    if (!table || (count >= size / 2 && count % (size / 16) == 0)) {
        grow(map, table);
        return map->table != table;
    }
    return count < size / 8 * 6;
}

void word_map_put(struct word_map *map, uint64_t key, uint64_t value)
{
    if (!reserve_slot(map, map->table))
        return;
    /* It has none if a signal handler has just forked. */
    for (uintptr_t table; (table = map->table);) {
        bool found;
        uint64_t empty = 0;
        struct word_slot *slot = word_table_find(table, key, &found);
        if (found || atomic_compare_exchange_strong(&slot->key, &empty, key)) {
            atomic_store_explicit(&slot->value, value, memory_order_release);
            if (found)
                map->count--;
            return;
        }
    }
}

void word_map_remove(struct word_map *map, word_filter *is_stale, void *context)
{
    removals_begun++;
    uintptr_t table = map->table;
    for (size_t i = 0; i < word_table_size(table); i++) {
        struct word_slot *slot = &word_table_slots(table)[i];
        uint64_t value = slot->value;
        if (value && is_stale(slot->key, value, context))
            slot->value = 0;
    }
    removals_ended++;
}

static bool is_in_range(uint64_t key, uint64_t value, void *context)
{
    (void)value;
    const uint64_t *range = context;
    return key >= range[0] && key < range[1];
}

void word_map_remove_range(struct word_map *map, uint64_t start, uint64_t end)
{
    word_map_remove(map, is_in_range, (uint64_t[]){start, end});
}

void word_map_clear(struct word_map *map)
{
    /* In a forked child an interrupted hook may still write to it. An attach finds no thread in a hook, and
     * would leave tables behind each time. */
    uintptr_t table = image_is_attaching ? map->table : atomic_exchange(&map->table, 0);
    size_t bytes = word_table_size(table) * sizeof(struct word_slot);
    if (table && image_is_attaching)
        memory_clear_pages(word_table_slots(table), bytes);
    else if (table)
        memory_discard_pages(word_table_slots(table), bytes);
    map->count = 0;
    removals_ended = removals_begun;
}

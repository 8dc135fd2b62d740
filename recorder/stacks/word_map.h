/* A growing cache from words to words, shared by all threads and signal handlers with no lock. An entry can
 * be lost to a race or for lack of memory, but is never wrong. Keys are not 0; the value 0 means absent.
 * All zero is an empty map. */
#ifndef RECORDER_STACKS_WORD_MAP_H
#define RECORDER_STACKS_WORD_MAP_H

#include <stdatomic.h>

#include "recorder/base/hash.h"
#include "recorder/os/os.h"

struct word_slot {
    _Atomic uint64_t key, value;
};

struct word_map {
    _Atomic uintptr_t table; /* page-aligned slots, with log2 of their number in the low bits */
    _Alignas(64) _Atomic size_t count;
};

static inline unsigned word_table_bits(uintptr_t table)
{
    return table % 64;
}

static inline struct word_slot *word_table_slots(uintptr_t table)
{
    return (struct word_slot *)(table - word_table_bits(table));
}

static inline size_t word_table_size(uintptr_t table)
{
    return table ? (size_t)1 << word_table_bits(table) : 0;
}

/* The key's slot, or the empty one where it belongs. A table always has empty slots. */
static inline struct word_slot *word_table_find(uintptr_t table, uint64_t key, bool *found)
{
    size_t mask = word_table_size(table) - 1;
    for (size_t index = hash_index(key, word_table_bits(table));; index++) {
        struct word_slot *slot = &word_table_slots(table)[index & mask];
        uint64_t present = atomic_load_explicit(&slot->key, memory_order_acquire);
        *found = present == key;
        if (likely(*found) || !present)
            return slot;
    }
}

static inline uint64_t word_map_get(struct word_map *map, uint64_t key)
{
    uintptr_t table = atomic_load_explicit(&map->table, memory_order_acquire);
    if (unlikely(!table))
        return 0;
    bool found;
    struct word_slot *slot = word_table_find(table, key, &found);
    return found ? atomic_load_explicit(&slot->value, memory_order_acquire) : 0;
}

static inline void word_map_prefetch(struct word_map *map, uint64_t key)
{
    uintptr_t table = atomic_load_explicit(&map->table, memory_order_relaxed);
    if (table)
        __builtin_prefetch(&word_table_slots(table)[hash_index(key, word_table_bits(table))]);
}

void word_map_put(struct word_map *map, uint64_t key, uint64_t value);

/* Removes the entries for which `is_stale` says so. It may put others into the map. */
typedef bool word_filter(uint64_t key, uint64_t value, void *context);
void word_map_remove(struct word_map *map, word_filter *is_stale, void *context);

/* Removes the keys from `start` up to `end`. */
void word_map_remove_range(struct word_map *map, uint64_t start, uint64_t end);

/* For a forked child, which has one thread. */
void word_map_clear(struct word_map *map);

#endif

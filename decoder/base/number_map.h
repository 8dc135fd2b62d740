/* A map from 64-bit keys to 32-bit numbers for loops that run once per event or stack, where GHashTable's
 * calls and cache misses would be most of the cost. All zero is an empty map. */
#ifndef DECODER_BASE_NUMBER_MAP_H
#define DECODER_BASE_NUMBER_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "recorder/base/hash.h"

struct __attribute__((packed, aligned(4))) number_map_slot {
    uint64_t key;
    uint32_t value; /* 0: empty */
};

struct number_map {
    struct number_map_slot *slots;
    size_t capacity, count;
};

void number_map_deinit(struct number_map *map);

/* Sets or replaces a key's value, which must be above 0. */
void number_map_put(struct number_map *map, uint64_t key, uint32_t value);

static inline struct number_map_slot *number_map_find(const struct number_map *map, uint64_t key)
{
    uint64_t hash = (key ^ key >> 29) * HASH_FACTOR;
    for (size_t index = hash >> 32;; index++) {
        struct number_map_slot *slot = &map->slots[index & (map->capacity - 1)];
        if (slot->value == 0 || slot->key == key)
            return slot;
    }
}

/* Returns 0 for a key that is absent. */
static inline uint32_t number_map_get(const struct number_map *map, uint64_t key)
{
    return map->count ? number_map_find(map, key)->value : 0;
}

#endif

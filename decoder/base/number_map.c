#include "decoder/base/number_map.h"

#include <glib.h>

void number_map_deinit(struct number_map *map)
{
    g_free(map->slots);
    *map = (struct number_map){0};
}

static void grow(struct number_map *map)
{
    struct number_map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = g_new0(struct number_map_slot, map->capacity);
    for (size_t index = 0; index < old.capacity; index++) {
        if (old.slots[index].value)
            *number_map_find(map, old.slots[index].key) = old.slots[index];
    }
    g_free(old.slots);
}

void number_map_put(struct number_map *map, uint64_t key, uint32_t value)
{
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    struct number_map_slot *slot = number_map_find(map, key);
    map->count += slot->value == 0;
    *slot = (struct number_map_slot){key, value};
}

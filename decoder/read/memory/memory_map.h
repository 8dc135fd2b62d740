/* What the kernel said of one process's pages at one moment: read from a running process, or put together
 * from the records that a process left. */
#ifndef DECODER_READ_MEMORY_MEMORY_MAP_H
#define DECODER_READ_MEMORY_MEMORY_MAP_H

#include <glib.h>
#include <stdbool.h>

#include "decoder/read/event.h"
#include "recorder/format/memory_map_records.h"

enum { PAGES_PER_GROUP = 64 };

/* Bit n stands for page `first` + n. */
struct page_group {
    uint64_t first; /* an address divided by the page size */
    uint64_t resident;
    uint64_t exclusive; /* known to be mapped by this process alone */
};

struct memory_area {
    uint64_t start, end;
    enum area_kind kind;
    uint64_t resident_bytes; /* the process's share, in a map that is proportional */
    uint64_t swapped_bytes;
    uint64_t bss_size; /* so much of the anonymous memory after `end` belongs to the same module */
    uint32_t first_group, group_count; /* none where the single pages are not known */
};

struct memory_map {
    GArray *areas;  /* struct memory_area, by address */
    GArray *groups; /* struct page_group, by address; only those with a resident page */
    uint64_t page_size;
    unsigned flags;
};

struct memory_map *memory_map_new(void);
void memory_map_free(struct memory_map *map);

/* To the last area. */
void memory_map_add_group(struct memory_map *map, struct page_group group);

uint64_t memory_map_resident_bytes(const struct memory_map *map);
uint64_t memory_map_swapped_bytes(const struct memory_map *map);

/* Adds an EVENT_MEMORY_MAP to the map in `*partial`, which starts as NULL. Returns that map once it is whole,
 * for the caller to free. */
struct memory_map *memory_map_take_event(struct memory_map **partial, const struct event *event);

static inline struct memory_area *memory_map_area(const struct memory_map *map, guint index)
{
    return &g_array_index(map->areas, struct memory_area, index);
}

#endif

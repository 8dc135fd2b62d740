#include "decoder/read/memory/memory_map.h"

#include "decoder/base/cursor.h"

enum { MIN_PAGE_SIZE = 4 << 10, MAX_PAGE_SIZE = 256 << 10, MAX_BITMAP_SIZE = 4096 };

/* A larger map is ignored. That is 1 TiB of resident pages of 4 KiB. */
enum { MAX_AREAS = 1 << 20, MAX_GROUPS = 1 << 22 };

/* Keeps sums and ends of areas from overflowing. Only [vsyscall] lies above it, and is never resident. */
#define MAX_FIELD (UINT64_C(1) << 57)

struct memory_map *memory_map_new(void)
{
    struct memory_map *map = g_new0(struct memory_map, 1);
    map->areas = g_array_new(false, false, sizeof(struct memory_area));
    map->groups = g_array_new(false, false, sizeof(struct page_group));
    return map;
}

void memory_map_free(struct memory_map *map)
{
    if (!map)
        return;
    g_array_unref(map->areas);
    g_array_unref(map->groups);
    g_free(map);
}

void memory_map_add_group(struct memory_map *map, struct page_group group)
{
    struct memory_area *area = memory_map_area(map, map->areas->len - 1);
    if (!group.resident)
        return;
    if (area->group_count++ == 0)
        area->first_group = map->groups->len;
    g_array_append_val(map->groups, group);
}

uint64_t memory_map_resident_bytes(const struct memory_map *map)
{
    uint64_t bytes = 0;
    for (guint index = 0; index < map->areas->len; index++)
        bytes += memory_map_area(map, index)->resident_bytes;
    return bytes;
}

uint64_t memory_map_swapped_bytes(const struct memory_map *map)
{
    uint64_t bytes = 0;
    for (guint index = 0; index < map->areas->len; index++)
        bytes += memory_map_area(map, index)->swapped_bytes;
    return bytes;
}

static bool read_fields(struct cursor *cursor, uint64_t *fields, size_t count)
{
    for (size_t index = 0; index < count; index++)
        if (!cursor_read_varint(cursor, &fields[index]) || fields[index] > MAX_FIELD)
            return false;
    return true;
}

static bool take_area(struct memory_map **partial, struct cursor *cursor)
{
    enum { NUMBER, START, SIZE, KIND, RESIDENT, SWAPPED, BSS, FIELD_COUNT };
    uint64_t fields[FIELD_COUNT];
    if (!read_fields(cursor, fields, FIELD_COUNT))
        return false;
    if (fields[NUMBER] == 0) {
        memory_map_free(*partial);
        *partial = memory_map_new();
    }
    if (!*partial || fields[NUMBER] != (*partial)->areas->len || fields[NUMBER] >= MAX_AREAS)
        return false;
    struct memory_area area = {
        .start = fields[START],
        .end = fields[START] + fields[SIZE],
        .kind = fields[KIND] < AREA_KIND_COUNT ? fields[KIND] : AREA_ANONYMOUS,
        .resident_bytes = fields[RESIDENT],
        .swapped_bytes = fields[SWAPPED],
        .bss_size = fields[BSS],
    };
    g_array_append_val((*partial)->areas, area);
    return true;
}

/* The page size comes last, so until then a group's `first` is its address, and `exclusive` the number of
 * pages from there. */
static bool take_pages(struct memory_map *map, struct cursor *cursor)
{
    uint64_t address;
    struct cursor bitmap;
    if (!read_fields(cursor, &address, 1) || !cursor_read_counted(cursor, &bitmap) ||
        cursor_left(&bitmap) > MAX_BITMAP_SIZE || map->groups->len >= MAX_GROUPS)
        return false;
    for (uint64_t pages = 0; cursor_left(&bitmap) > 0; pages += PAGES_PER_GROUP) {
        struct page_group group = {.first = address, .exclusive = pages};
        cursor_read(&bitmap, &group.resident, MIN(cursor_left(&bitmap), sizeof group.resident));
        memory_map_add_group(map, group);
    }
    return true;
}

static bool take_end(struct memory_map *map, struct cursor *cursor)
{
    enum { AREAS, PAGE_BYTES, FLAGS, FIELD_COUNT };
    uint64_t fields[FIELD_COUNT];
    if (!read_fields(cursor, fields, FIELD_COUNT) || fields[AREAS] != map->areas->len ||
        fields[PAGE_BYTES] < MIN_PAGE_SIZE || fields[PAGE_BYTES] > MAX_PAGE_SIZE)
        return false;
    map->page_size = fields[PAGE_BYTES];
    map->flags = (unsigned)fields[FLAGS];
    for (guint index = 0; index < map->groups->len; index++) {
        struct page_group *group = &g_array_index(map->groups, struct page_group, index);
        *group = (struct page_group){group->first / map->page_size + group->exclusive, group->resident, 0};
    }
    return true;
}

struct memory_map *memory_map_take_event(struct memory_map **partial, const struct event *event)
{
    struct cursor cursor = cursor_over(event->payload, event->size, NULL);
    bool is_taken =
        event->detail == EXTENDED_MAP_AREA
            ? take_area(partial, &cursor)
            : *partial && (event->detail == EXTENDED_MAP_PAGES ? take_pages : take_end)(*partial, &cursor);
    if (!is_taken)
        g_clear_pointer(partial, memory_map_free);
    return event->detail == EXTENDED_MAP_END ? g_steal_pointer(partial) : NULL;
}

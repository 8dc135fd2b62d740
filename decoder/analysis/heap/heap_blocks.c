#include "decoder/analysis/heap/heap_blocks.h"

#include <malloc.h>

#include "decoder/analysis/heap/heap_timeline.h"
#include "decoder/base/radix_sort.h"

enum {
    REGION_SHIFT = 16,
    SIZE_BITS = 16,
    SITE_BITS = 24,
    INTERVAL_BITS = 4,
    THREAD_BITS = 14,
    TIME_BITS = 50,       /* 13 days */
    SPARE_SLOTS = 1 << 18 /* fewer than this are not worth a compaction */
};

enum slot_flag { SLOT_USED = 1, SLOT_WIDE = 2, SLOT_COUNTED = 4, SLOT_HAS_SITE = 8 };

/* A block with a field that does not fit is wide: the slot points to a whole copy of it. */
struct slot {
    uint16_t offset; /* in the region */
    uint16_t size;
    uint32_t bits; /* from the lowest: four flags, the interval, and the site or else the stack */
    union {
        uint64_t time_and_thread;
        struct heap_block *wide;
    };
};

struct heap_region {
    uint64_t key;
    struct slot *slots;
    uint32_t count, capacity;
};

static inline struct slot pack(const struct heap_blocks *blocks, const struct heap_block *block)
{
    bool has_site = block->site != NO_SITE;
    uint32_t number = has_site ? block->site : block->stack, thread = has_site ? block->thread : 0;
    uint64_t time = block->time - blocks->base_time;
    if (G_UNLIKELY(block->size >> SIZE_BITS | number >> SITE_BITS | block->interval >> INTERVAL_BITS |
                   thread >> THREAD_BITS | time >> TIME_BITS))
        return (struct slot){(uint16_t)block->address, 0, SLOT_USED | SLOT_WIDE,
                             .wide = g_memdup2(block, sizeof *block)};
    uint32_t flags = SLOT_USED | block->is_counted * SLOT_COUNTED | has_site * SLOT_HAS_SITE;
    return (struct slot){(uint16_t)block->address,
                         (uint16_t)block->size,
                         number << 8 | (uint32_t)block->interval << 4 | flags,
                         {time << THREAD_BITS | thread}};
}

static inline void unpack(const struct heap_blocks *blocks, const struct heap_region *region,
                          const struct slot *slot, struct heap_block *block)
{
    if (G_UNLIKELY(slot->bits & SLOT_WIDE)) {
        *block = *slot->wide;
        return;
    }
    bool has_site = slot->bits & SLOT_HAS_SITE;
    block->address = region->key << REGION_SHIFT | slot->offset;
    block->time = blocks->base_time + (slot->time_and_thread >> THREAD_BITS);
    block->size = slot->size;
    block->site = has_site ? slot->bits >> 8 : NO_SITE;
    block->thread = has_site ? slot->time_and_thread % (1 << THREAD_BITS) : slot->bits >> 8;
    block->interval = (slot->bits >> 4) % (1 << INTERVAL_BITS);
    block->is_counted = slot->bits & SLOT_COUNTED;
}

static inline void release(const struct slot *slot)
{
    if (G_UNLIKELY(slot->bits & SLOT_WIDE))
        g_free(slot->wide);
}

void heap_blocks_deinit(struct heap_blocks *blocks)
{
    for (size_t index = 0; index < blocks->region_count; index++) {
        const struct heap_region *region = &blocks->regions[index];
        for (uint32_t at = 0; at < region->capacity; at++)
            release(&region->slots[at]);
        g_free(region->slots);
    }
    g_free(blocks->regions);
    number_map_deinit(&blocks->numbers);
    /* A scan's large arrays come next, and malloc would not make them of these small pieces. */
    if (blocks->slot_count > SPARE_SLOTS)
        malloc_trim(0);
    *blocks = (struct heap_blocks){0};
}

/* Two rounds: one product alone piles up the blocks of certain strides. */
static inline uint32_t home_of(const struct heap_region *region, uint16_t offset)
{
    uint32_t hash = offset * UINT32_C(0x9e3779b1);
    hash = (hash ^ hash >> 15) * UINT32_C(0x85ebca6b);
    return (uint32_t)((uint64_t)hash * region->capacity >> 32);
}

static inline uint32_t slot_after(const struct heap_region *region, uint32_t index)
{
    return index + 1 == region->capacity ? 0 : index + 1;
}

/* The slot with this offset, or the unused one where it belongs. There always is one. */
static inline struct slot *find_slot(const struct heap_region *region, uint16_t offset)
{
    uint32_t index = home_of(region, offset);
    while (region->slots[index].bits && region->slots[index].offset != offset)
        index = slot_after(region, index);
    return &region->slots[index];
}

static inline struct heap_region *find_region(const struct heap_blocks *blocks, uint64_t address)
{
    uint32_t number = number_map_get(&blocks->numbers, address >> REGION_SHIFT);
    return number ? &blocks->regions[number - 1] : NULL;
}

static void resize(struct heap_blocks *blocks, struct heap_region *region, uint32_t capacity)
{
    const struct heap_region old = *region;
    region->slots = g_new0(struct slot, capacity);
    region->capacity = capacity;
    for (uint32_t index = 0; index < old.capacity; index++)
        if (old.slots[index].bits)
            *find_slot(region, old.slots[index].offset) = old.slots[index];
    g_free(old.slots);
    blocks->slot_count += (size_t)capacity - old.capacity;
}

/* In a small table, short probes matter more than size. A large one is between 61% and 81% full. */
static inline bool is_full(const struct heap_blocks *blocks, const struct heap_region *region)
{
    return (region->count + 1) * 16 > region->capacity * (heap_blocks_is_large(blocks) ? 13 : 4);
}

static uint32_t capacity_for(const struct heap_blocks *blocks, uint32_t count)
{
    return heap_blocks_is_large(blocks) ? count * 13 / 8 + 3 : (count + 1) * 8;
}

/* Gives back the slots of regions that the heap has left. */
static void compact(struct heap_blocks *blocks)
{
    size_t kept = 0;
    number_map_deinit(&blocks->numbers);
    for (size_t index = 0; index < blocks->region_count; index++) {
        struct heap_region region = blocks->regions[index];
        if (region.count == 0) {
            blocks->slot_count -= region.capacity;
            g_free(region.slots);
            continue;
        }
        if (capacity_for(blocks, region.count) < region.capacity)
            resize(blocks, &region, capacity_for(blocks, region.count));
        blocks->regions[kept++] = region;
        number_map_put(&blocks->numbers, region.key, (uint32_t)kept);
    }
    blocks->region_count = kept;
    blocks->compacted_slot_count = blocks->slot_count;
}

void heap_blocks_shrink(struct heap_blocks *blocks)
{
    if (blocks->slot_count <= SPARE_SLOTS)
        return;
    for (struct heap_region *region = blocks->regions; region < blocks->regions + blocks->region_count;
         region++) {
        uint32_t capacity = region->count + region->count / 12 + 1;
        if (capacity < region->capacity)
            resize(blocks, region, capacity);
    }
    malloc_trim(0);
}

static struct heap_region *add_region(struct heap_blocks *blocks, uint64_t address)
{
    if (!blocks->regions || blocks->region_count == blocks->region_capacity) {
        blocks->region_capacity = 2 * blocks->region_capacity + 4;
        blocks->regions = g_renew(struct heap_region, blocks->regions, blocks->region_capacity);
    }
    struct heap_region *region = &blocks->regions[blocks->region_count++];
    *region = (struct heap_region){.key = address >> REGION_SHIFT};
    number_map_put(&blocks->numbers, region->key, (uint32_t)blocks->region_count);
    return region;
}

static G_GNUC_NO_INLINE struct heap_region *make_space(struct heap_blocks *blocks,
                                                       const struct heap_block *block)
{
    if (blocks->count == 0)
        blocks->base_time = block->time;
    if (blocks->slot_count > MAX(2 * blocks->count + SPARE_SLOTS, blocks->compacted_slot_count * 5 / 4))
        compact(blocks);
    struct heap_region *region = find_region(blocks, block->address);
    if (!region)
        region = add_region(blocks, block->address);
    resize(blocks, region, capacity_for(blocks, region->count));
    return region;
}

bool heap_blocks_put(struct heap_blocks *blocks, const struct heap_block *block, struct heap_block *replaced)
{
    struct heap_region *region = find_region(blocks, block->address);
    if (G_UNLIKELY(!region || is_full(blocks, region)))
        region = make_space(blocks, block);
    struct slot *slot = find_slot(region, (uint16_t)block->address);
    bool was_used = slot->bits;
    if (G_UNLIKELY(was_used)) {
        unpack(blocks, region, slot, replaced);
        release(slot);
    } else {
        region->count++;
        blocks->count++;
    }
    *slot = pack(blocks, block);
    return was_used;
}

bool heap_blocks_get(const struct heap_blocks *blocks, uint64_t address, struct heap_block *block)
{
    const struct heap_region *region = find_region(blocks, address);
    const struct slot *slot = region ? find_slot(region, (uint16_t)address) : NULL;
    if (!slot || !slot->bits)
        return false;
    unpack(blocks, region, slot, block);
    return true;
}

static inline uint32_t distance(const struct heap_region *region, uint32_t from, uint32_t to)
{
    return to - from + (to < from ? region->capacity : 0);
}

/* Later blocks of the same run move back, so that there are no tombstones to build up. */
static inline void remove_slot(struct heap_region *region, uint32_t hole)
{
    struct slot *slots = region->slots;
    for (uint32_t next = slot_after(region, hole); slots[next].bits; next = slot_after(region, next)) {
        if (distance(region, home_of(region, slots[next].offset), next) >= distance(region, hole, next)) {
            slots[hole] = slots[next];
            hole = next;
        }
    }
    slots[hole].bits = 0;
    region->count--;
}

bool heap_blocks_take(struct heap_blocks *blocks, uint64_t address, struct heap_block *block)
{
    struct heap_region *region = find_region(blocks, address);
    struct slot *slot = region ? find_slot(region, (uint16_t)address) : NULL;
    if (!slot || !slot->bits)
        return false;
    unpack(blocks, region, slot, block);
    release(slot);
    remove_slot(region, (uint32_t)(slot - region->slots));
    blocks->count--;
    return true;
}

void heap_blocks_prefetch(const struct heap_blocks *blocks, uint64_t address)
{
    const struct heap_region *region = find_region(blocks, address);
    if (!region)
        return;
    uint32_t home = home_of(region, (uint16_t)address);
    __builtin_prefetch(&region->slots[home], 1);
    __builtin_prefetch(&region->slots[MIN(home + 4, region->capacity - 1)], 1);
}

void heap_blocks_visit(const struct heap_blocks *blocks, heap_block_visitor *visit, void *context)
{
    for (size_t index = 0; index < blocks->region_count; index++) {
        const struct heap_region *region = &blocks->regions[index];
        for (const struct slot *slot = region->slots; slot < region->slots + region->capacity; slot++) {
            if (!slot->bits)
                continue;
            struct heap_block block;
            unpack(blocks, region, slot, &block);
            visit(context, &block);
        }
    }
}

void heap_blocks_walk_init(struct heap_blocks_walk *walk, const struct heap_blocks *blocks)
{
    *walk = (struct heap_blocks_walk){
        .blocks = blocks,
        .regions = g_memdup2(blocks->regions, blocks->region_count * sizeof *blocks->regions),
        .slots = g_array_new(false, false, sizeof(struct slot)),
    };
    radix_sort(walk->regions, blocks->region_count, sizeof *walk->regions, offsetof(struct heap_region, key));
}

/* A counting sort by each byte of the offset, which leaves out the unused slots. */
static void sort_slots(const struct heap_region *region, GArray *sorted)
{
    uint32_t by_low[256 + 1] = {0}, by_high[256 + 1] = {0};
    const struct slot *end = region->slots + region->capacity;
    for (const struct slot *slot = region->slots; slot < end; slot++) {
        by_low[slot->offset % 256 + 1] += slot->bits & SLOT_USED;
        by_high[slot->offset / 256 + 1] += slot->bits & SLOT_USED;
    }
    for (size_t digit = 1; digit < 256; digit++) {
        by_low[digit] += by_low[digit - 1];
        by_high[digit] += by_high[digit - 1];
    }
    g_autofree struct slot *halfway = g_new(struct slot, region->count);
    for (const struct slot *slot = region->slots; slot < end; slot++)
        if (slot->bits)
            halfway[by_low[slot->offset % 256]++] = *slot;
    g_array_set_size(sorted, region->count);
    for (uint32_t index = 0; index < region->count; index++)
        g_array_index(sorted, struct slot, by_high[halfway[index].offset / 256]++) = halfway[index];
}

bool heap_blocks_walk_next(struct heap_blocks_walk *walk, struct heap_block *block)
{
    while (walk->next_slot == walk->slots->len) {
        if (walk->next_region == walk->blocks->region_count)
            return false;
        sort_slots(&walk->regions[walk->next_region++], walk->slots);
        walk->next_slot = 0;
    }
    unpack(walk->blocks, &walk->regions[walk->next_region - 1],
           &g_array_index(walk->slots, struct slot, walk->next_slot++), block);
    return true;
}

void heap_blocks_walk_deinit(struct heap_blocks_walk *walk)
{
    g_free(walk->regions);
    g_clear_pointer(&walk->slots, g_array_unref);
}

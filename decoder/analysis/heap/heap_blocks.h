/* The live blocks of one address space, by address, in about 24 bytes each. All zero is an empty table.
 *
 * Each region of 64 KiB has a small hash table of its own. So a slot needs only the address's low bits,
 * blocks that are neighbours share cache lines, and growth never holds two copies of more than one region. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_BLOCKS_H
#define DECODER_ANALYSIS_HEAP_HEAP_BLOCKS_H

#include <glib.h>

#include "decoder/base/number_map.h"

#define HEAP_BLOCK_MAX_SIZE ((UINT64_C(1) << 48) - 1)

struct heap_block {
    uint64_t address;
    uint64_t time;
    uint64_t size; /* up to HEAP_BLOCK_MAX_SIZE */
    uint32_t site;
    union {
        uint32_t thread;
        uint32_t stack; /* where it has no site */
    };
    uint16_t interval; /* which of the run's sampling intervals picked it; 0 for none */
    bool is_counted;   /* false: allocated before the time asked for */
};

struct heap_blocks {
    size_t count;
    struct heap_region *regions;
    size_t region_count, region_capacity;
    struct number_map numbers; /* of the regions, from 1 */
    uint64_t base_time;
    size_t slot_count, compacted_slot_count; /* now, and after the last compaction */
};

void heap_blocks_deinit(struct heap_blocks *blocks);

/* True if the address had a block already, which is then in `replaced`. */
bool heap_blocks_put(struct heap_blocks *blocks, const struct heap_block *block, struct heap_block *replaced);

/* Both are false if the address has no block. The second removes it. */
bool heap_blocks_get(const struct heap_blocks *blocks, uint64_t address, struct heap_block *block);
bool heap_blocks_take(struct heap_blocks *blocks, uint64_t address, struct heap_block *block);

/* Whether the table has outgrown the processor's cache. */
static inline bool heap_blocks_is_large(const struct heap_blocks *blocks)
{
    return blocks->count >= 1 << 15;
}

void heap_blocks_prefetch(const struct heap_blocks *blocks, uint64_t address);

/* Gives back nearly all spare slots, for a moment when memory matters more than later searches. */
void heap_blocks_shrink(struct heap_blocks *blocks);

/* In no order. */
typedef void heap_block_visitor(void *context, const struct heap_block *block);
void heap_blocks_visit(const struct heap_blocks *blocks, heap_block_visitor *visit, void *context);

/* Goes through a table in order of address. The table must not change meanwhile. */
struct heap_blocks_walk {
    const struct heap_blocks *blocks;
    struct heap_region *regions; /* a sorted copy */
    size_t next_region;
    GArray *slots; /* of the region before that, sorted */
    size_t next_slot;
};

void heap_blocks_walk_init(struct heap_blocks_walk *walk, const struct heap_blocks *blocks);
bool heap_blocks_walk_next(struct heap_blocks_walk *walk, struct heap_block *block);
void heap_blocks_walk_deinit(struct heap_blocks_walk *walk);

#endif

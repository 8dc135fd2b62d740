/* The blocks of one process at one moment, in order of address, and which of them holds an address. Blocks
 * may lie inside others, as a pool's do: the innermost is found. */
#ifndef DECODER_ANALYSIS_LEAKS_BLOCK_SET_H
#define DECODER_ANALYSIS_LEAKS_BLOCK_SET_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "decoder/base/number_map.h"

#define NO_BLOCK UINT32_MAX
#define BLOCK_MAX_SIZE ((UINT64_C(1) << 46) - 1)

enum block_origin {
    BLOCK_OWN,
    BLOCK_INHERITED, /* from before a fork: its parent's scan judges it */
    BLOCK_UNKNOWN    /* a piece of the allocator's memory that may be a block */
};

struct set_block {
    uint64_t address;
    uint64_t size : 46;
    uint64_t origin : 2;
    uint64_t is_pool : 1;
    uint64_t is_counted : 1; /* these two are the heap profile's, and so is `site` */
    uint64_t interval : 14;
    uint32_t site, stack;
};

/* As a set holds it. Its label is all the rest of a set_block, which many blocks have in common. */
struct labelled_block {
    uint64_t address;
    uint32_t low_size, label;
};

/* How far past its size a block can be used. */
enum block_slack { SLACK_NONE, SLACK_OF_GLIBC, SLACK_OF_SIZE_CLASS };

struct block_cluster {
    uint64_t start;
    uint32_t *firsts; /* for each bucket and one more, the first block that starts in it or later */
    uint64_t bucket_count;
    unsigned shift;
};

/* All zero is an empty set. */
struct block_set {
    struct labelled_block *blocks;
    uint32_t count, capacity;
    GArray *labels; /* struct set_block */
    struct number_map source_numbers, label_numbers;
    enum block_slack slack;
    uint32_t *outers; /* for each block, the one that it starts in; NULL if none does */
    GArray *clusters; /* struct block_cluster */
};

void block_set_deinit(struct block_set *set);
void block_set_reserve(struct block_set *set, size_t more);
void block_set_add(struct block_set *set, struct set_block block);

static inline struct set_block block_set_at(const struct block_set *set, uint32_t index)
{
    struct set_block block = g_array_index(set->labels, struct set_block, set->blocks[index].label);
    block.address = set->blocks[index].address;
    block.size |= set->blocks[index].low_size;
    return block;
}

/* After adding, and before finding. */
void block_set_index(struct block_set *set);

/* Frees what only finding needs. */
void block_set_drop_index(struct block_set *set);

/* NO_BLOCK if none holds it. A block of size 0 holds its own address. */
uint32_t block_set_find(const struct block_set *set, uint64_t address);

/* The same for addresses that mostly rise. `hint` starts at 0. */
uint32_t block_set_find_near(const struct block_set *set, uint64_t address, uint32_t *hint);

/* The same for many, whose cache misses then overlap. */
void block_set_find_many(const struct block_set *set, const uint64_t *addresses, uint32_t *found,
                         size_t count);

uint64_t block_set_end_of(const struct block_set *set, uint32_t block);

#endif

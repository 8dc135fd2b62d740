/* The live blocks of one address space, by address. All zero is an empty table. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_BLOCKS_H
#define DECODER_ANALYSIS_HEAP_HEAP_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "recorder/base/hash.h"

#define HEAP_BLOCK_MAX_SIZE ((UINT64_C(1) << 48) - 1)

struct heap_block {
    uint64_t address;
    uint64_t time;
    uint64_t size : 48;
    uint64_t interval : 14;  /* which of the run's sampling intervals picked it; 0 for none */
    uint64_t is_counted : 1; /* false: allocated before the time asked for */
    uint64_t is_used : 1;
    uint32_t site;
    union {
        uint32_t thread;
        uint32_t stack; /* where it has no site */
    };
};

struct heap_blocks {
    struct heap_block *slots;
    size_t capacity, count;
};

void heap_blocks_deinit(struct heap_blocks *blocks);
void heap_blocks_grow(struct heap_blocks *blocks);
void heap_blocks_remove(struct heap_blocks *blocks, struct heap_block *block);

static inline size_t heap_blocks_home(const struct heap_blocks *blocks, uint64_t address)
{
    /* Neighbours are often allocated and freed together, so they get neighbouring slots. Bits 4 to 7
     * are left out of the hash and added to it: 0x1200, 0x1210 and 0x1220 get slots n, n + 1 and n + 2. */
    uint64_t group = (address & ~UINT64_C(0xf0)) * HASH_FACTOR;
    return ((group >> __builtin_clzll(blocks->capacity - 1)) + (address >> 4 & 15)) & (blocks->capacity - 1);
}

/* The block at this address, or the unused slot where it belongs: who fills that adds one to `count`. */
static inline struct heap_block *heap_blocks_find(struct heap_blocks *blocks, uint64_t address)
{
    if (blocks->count * 8 >= blocks->capacity * 5)
        heap_blocks_grow(blocks);
    size_t index = heap_blocks_home(blocks, address);
    while (blocks->slots[index].is_used && blocks->slots[index].address != address)
        index = (index + 1) & (blocks->capacity - 1);
    return &blocks->slots[index];
}

/* Unless this is inlined first, gcc finds that it has no effect and drops the call. */
__attribute__((always_inline)) static inline void heap_blocks_prefetch(const struct heap_blocks *blocks,
                                                                       uint64_t address)
{
    if (!blocks->slots)
        return;
    size_t home = heap_blocks_home(blocks, address);
    __builtin_prefetch(&blocks->slots[home], 1);
    __builtin_prefetch(&blocks->slots[(home + 2) & (blocks->capacity - 1)], 1);
}

#endif

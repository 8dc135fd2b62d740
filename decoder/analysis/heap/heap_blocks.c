#include "decoder/analysis/heap/heap_blocks.h"

#include <glib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    FIRST_CAPACITY = 64,
    HUGE_PAGE_SIZE = 2 << 20, /* the usual one, and a multiple of every page size; it is only a hint */
    /* While the table fits the processor's cache, short probes matter more than its size. */
    SPARSE_CAPACITY = 1 << 16
};

void heap_blocks_deinit(struct heap_blocks *blocks)
{
    g_aligned_free(blocks->slots);
    *blocks = (struct heap_blocks){0};
}

/* Probes land anywhere, so with small pages nearly each would miss the TLB. */
static struct heap_block *new_slots(size_t capacity)
{
    size_t size = capacity * sizeof(struct heap_block);
    void *slots = g_aligned_alloc(capacity, sizeof(struct heap_block),
                                  size < HUGE_PAGE_SIZE ? sizeof(struct heap_block) : HUGE_PAGE_SIZE);
    if (size >= HUGE_PAGE_SIZE)
        madvise(slots, size, MADV_HUGEPAGE);
    return memset(slots, 0, size);
}

void heap_blocks_grow(struct heap_blocks *blocks)
{
    struct heap_blocks old = *blocks;
    blocks->capacity = MAX(FIRST_CAPACITY, old.capacity * (old.capacity < SPARSE_CAPACITY ? 4 : 2));
    blocks->slots = new_slots(blocks->capacity);
    for (size_t from = 0; from < old.capacity; from++) {
        if (!old.slots[from].is_used)
            continue;
        size_t to = heap_blocks_home(blocks, old.slots[from].address);
        while (blocks->slots[to].is_used)
            to = (to + 1) & (blocks->capacity - 1);
        blocks->slots[to] = old.slots[from];
    }
    g_aligned_free(old.slots);
}

/* Later blocks of the same run move back, so that there are no tombstones to build up. */
void heap_blocks_remove(struct heap_blocks *blocks, struct heap_block *block)
{
    size_t mask = blocks->capacity - 1;
    size_t hole = (size_t)(block - blocks->slots);
    for (size_t next = (hole + 1) & mask; blocks->slots[next].is_used; next = (next + 1) & mask) {
        size_t home = heap_blocks_home(blocks, blocks->slots[next].address);
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            blocks->slots[hole] = blocks->slots[next];
            hole = next;
        }
    }
    blocks->slots[hole].is_used = false;
    blocks->count--;
}

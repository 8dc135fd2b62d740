/* The ring's table of small live blocks, as it lies in the target's memory. A scan reads it, so any change
 * here takes a new SCAN_ANCHOR_VERSION.
 *
 * Each 32 bytes of addresses have one word, their home, so there is nothing to search and the table is as
 * local as the heap. The word's index gives some bits of the address, and the word keeps the stack in their
 * place:
 *
 *     63     53 52    48 47                                    3 2       0
 *     size + 1 | resets | address, high | stack | address, low  | spilled
 *
 * `spilled` counts the blocks of this home that are in the general table, and stays at 7 once it is there. */
#ifndef RECORDER_FORMAT_SMALL_BLOCKS_H
#define RECORDER_FORMAT_SMALL_BLOCKS_H

#include <stdint.h>

enum {
    SMALL_SPILLED_MAX = 7,
    SMALL_HOME_SHIFT = 5,
    SMALL_RESETS_SHIFT = 48,
    SMALL_SIZE_SHIFT = 53,
    SMALL_RESETS_LIMIT = 1 << (SMALL_SIZE_SHIFT - SMALL_RESETS_SHIFT),
    SMALL_SIZE_LIMIT = (1 << (64 - SMALL_SIZE_SHIFT)) - 1
};

/* The low half, 2^32 over the golden ratio, scatters an address's high bits; the high half its low ones. */
#define SMALL_SCATTER UINT64_C(0x0517cc1b9e3779b9)
#define SMALL_ADDRESSES ((UINT64_C(1) << SMALL_RESETS_SHIFT) - 1 - SMALL_SPILLED_MAX)

struct small_blocks {
    _Atomic uint64_t *words; /* NULL if there is no table */
    uint64_t last_index;     /* a power of two, less one; also the highest stack that fits */
    uint64_t address_mask;   /* the bits of an address that a word keeps */
    uint64_t scatter_mask;   /* those of them that move its home */
};

/* Stretches of addresses as long as the table's reach start at scattered homes, as the arenas of threads are
 * aligned alike. Where blocks may be under 32 bytes apart, so does each of the four positions within 32
 * bytes. */
static inline uint64_t small_blocks_offset(const struct small_blocks *table, uint64_t address)
{
    return (address & table->scatter_mask) * SMALL_SCATTER >> (32 + SMALL_HOME_SHIFT);
}

static inline uint64_t small_blocks_home(const struct small_blocks *table, uint64_t address)
{
    return ((address >> SMALL_HOME_SHIFT) + small_blocks_offset(table, address)) & table->last_index;
}

static inline uint64_t small_blocks_address(const struct small_blocks *table, uint64_t index, uint64_t word)
{
    uint64_t middle = (index - small_blocks_offset(table, word)) & table->last_index;
    return (word & table->address_mask) | middle << SMALL_HOME_SHIFT;
}

static inline uint32_t small_blocks_stack(const struct small_blocks *table, uint64_t word)
{
    return (uint32_t)(word >> SMALL_HOME_SHIFT & table->last_index);
}

static inline uint32_t small_blocks_resets(uint64_t word)
{
    return (word >> SMALL_RESETS_SHIFT) % SMALL_RESETS_LIMIT;
}

static inline uint64_t small_blocks_size(uint64_t word)
{
    return (word >> SMALL_SIZE_SHIFT) - 1;
}

#endif

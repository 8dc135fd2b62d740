/* The live blocks by address, in the recorder's own memory. Lock-free, and of a fixed size, so that no event
 * ever waits for it to grow. No two threads have the same address at the same time.
 *
 * Most blocks are a word in the table of small blocks (recorder/format/small_blocks.h), which is inline here.
 * One that does not fit a word, or finds its word taken, spills into the general table, a hash table. */
#ifndef RECORDER_HEAP_LIVE_TABLE_H
#define RECORDER_HEAP_LIVE_TABLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "recorder/format/scan_anchor.h"
#include "recorder/heap/shared_word.h"

/* What is remembered of a live block. Its free record repeats it, as the allocation's may be gone. */
struct live_block {
    uint64_t size;
    uint32_t stack;
    uint32_t resets; /* of the control word, when it was allocated */
    bool is_pool;
    bool first_interval; /* allocated before the live blocks outgrew the limit */
};

extern INTERNAL struct live_tables live_tables;

/* Takes at most `bytes` for the general table and, if asked, half as much for small blocks, and only as they
 * are used. Forgets earlier tables. False if there is no memory. */
bool live_table_start(uint64_t bytes, bool has_small_blocks);

/* For a forked child: keeps the tables, without their blocks. False if there are none, or it cannot. */
bool live_table_empty(void);

/* There is an allocator whose blocks may be under 32 bytes apart, which glibc's never are. It only saves
 * time, and changes nothing for tables that may be in use. Block signals first. */
void live_table_expect_close_blocks(void);

/* How many blocks it holds with ease. */
uint64_t live_table_capacity(void);

enum live_table_result {
    LIVE_TABLE_ADDED,
    LIVE_TABLE_CROWDED, /* added, far from its first bucket */
    LIVE_TABLE_FULL
};

/* The address must not be in the table. */
enum live_table_result live_table_add(uint64_t address, const struct live_block *block);

bool live_table_take(uint64_t address, bool is_pool, struct live_block *block);

static inline bool live_table_has_small_blocks(void)
{
    return live_tables.small.words != NULL;
}

/* The rest needs the table of small blocks, and an address within SMALL_ADDRESSES that is not a pool's. */

static inline _Atomic uint64_t *live_table_home(uint64_t address)
{
    return &live_tables.small.words[small_blocks_home(&live_tables.small, address)];
}

/* Adds a block of the first interval if it fits, and its home has no block and `spilled` as its count. With
 * 0, success therefore shows that the address was in neither table. The first block needs live_table_add. */
static ALWAYS_INLINE bool live_table_add_small(uint64_t address, const struct live_block *block,
                                               uint64_t spilled)
{
    const struct small_blocks *table = &live_tables.small;
    uint64_t word = (block->size + 1) << SMALL_SIZE_SHIFT | (uint64_t)block->resets << SMALL_RESETS_SHIFT |
                    (address & table->address_mask) | (uint64_t)block->stack << SMALL_HOME_SHIFT;
    return likely(block->size < SMALL_SIZE_LIMIT) && likely(block->stack <= table->last_index) &&
           likely(block->resets < SMALL_RESETS_LIMIT) &&
           likely(shared_word_replace(live_table_home(address), spilled, word | spilled));
}

/* The block's word, or 0 if it is not there. */
static ALWAYS_INLINE uint64_t live_table_take_small(uint64_t address)
{
    _Atomic uint64_t *home = live_table_home(address);
    uint64_t word;
    do {
        word = atomic_load_explicit(home, memory_order_relaxed);
        if (unlikely((word ^ address) & live_tables.small.address_mask) ||
            unlikely(word <= SMALL_SPILLED_MAX))
            return 0;
    } while (unlikely(!shared_word_replace(home, word, word & SMALL_SPILLED_MAX)));
    return word;
}

static ALWAYS_INLINE struct live_block live_table_small_block(uint64_t word)
{
    return (struct live_block){small_blocks_size(word), small_blocks_stack(&live_tables.small, word),
                               small_blocks_resets(word), .first_interval = true};
}

#endif

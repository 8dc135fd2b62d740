/* The usual event under a ring, for heap_quick.h: it is written and counted in one go. That takes a block
 * that is a word in the table of small blocks, from a site that the open block of records has tallied before.
 * The rest is in heap_summary.c. */
#ifndef RECORDER_HEAP_HEAP_COUNTING_H
#define RECORDER_HEAP_HEAP_COUNTING_H

#include "recorder/format/ring_records.h"
#include "recorder/heap/heap_writer.h"
#include "recorder/heap/live_table.h"
#include "recorder/heap/shared_word.h"
#include "recorder/store/ring/tally.h"

/* Written by every event, so it has a cache line to itself. */
struct live_bytes {
    _Alignas(64) _Atomic int64_t sum;
    _Atomic uint64_t peak_bytes, peak_ticks;
};

extern INTERNAL struct live_bytes heap_live_bytes;

/* Set once the live blocks have outgrown their table, after which allocations are sampled. */
extern INTERNAL _Atomic bool heap_summary_is_outgrown;

/* `slot` is that of the free's caller, and `word` is from live_table_take_small. */
void heap_write_any_counted_free(struct buffer *buffer, unsigned slot, uint64_t address, uint64_t word);
void heap_write_any_counted_allocation(struct buffer *buffer, uint32_t stack, uint64_t address,
                                       uint64_t size);

static ALWAYS_INLINE void heap_count_in(struct buffer *buffer, int64_t bytes)
{
    heap_state(buffer)->live_block_change++;
    int64_t sum = shared_word_add(&heap_live_bytes.sum, bytes);
    for (uint64_t peak;
         sum > (int64_t)(peak = atomic_load_explicit(&heap_live_bytes.peak_bytes, memory_order_relaxed));) {
        if (shared_word_replace(&heap_live_bytes.peak_bytes, peak, (uint64_t)sum)) {
            atomic_store_explicit(&heap_live_bytes.peak_ticks, buffer->ticks, memory_order_relaxed);
            return;
        }
    }
}

static ALWAYS_INLINE void heap_count_out(struct buffer *buffer, int64_t bytes)
{
    heap_state(buffer)->live_block_change--;
    shared_word_add(&heap_live_bytes.sum, -bytes);
}

/* Whether the open block has defined the block's site, and knows its entry in the tally. */
static ALWAYS_INLINE bool heap_is_tallied(const struct heap_coder *coder, unsigned slot,
                                          struct live_block block)
{
    return likely(coder->sites[slot] == heap_site_key(block.stack, block.size)) &&
           likely(coder->tallied[slot]);
}

static ALWAYS_INLINE double *heap_tallied_amounts(const struct heap_state *state, unsigned slot)
{
    return state->tally->totals.entries[state->coder->tallied[slot] - 1].estimates;
}

static ALWAYS_INLINE void heap_write_counted_allocation(struct buffer *buffer, uint32_t stack,
                                                        uint64_t address, uint64_t size)
{
    struct heap_state *state = heap_state(buffer);
    struct live_block block = {size, stack, buffer_resets(buffer), .first_interval = true};
    unsigned slot = heap_site_slot(heap_site_key(stack, size));
    if (unlikely(!heap_is_tallied(state->coder, slot, block) || !live_table_add_small(address, &block, 0))) {
        heap_write_any_counted_allocation(buffer, stack, address, size);
        return;
    }
    double *amounts = heap_tallied_amounts(state, slot);
    heap_append_event(buffer, state->coder, HEAP_ALLOCATE, slot, address);
    amounts[AMOUNT_ALLOCATIONS] += 1;
    amounts[AMOUNT_BYTES] += (double)(int64_t)size;
    amounts[AMOUNT_LIVE_BLOCKS] += 1;
    amounts[AMOUNT_LIVE_BYTES] += (double)(int64_t)size;
    heap_count_in(buffer, (int64_t)size);
}

static ALWAYS_INLINE void heap_write_counted_free(struct buffer *buffer, unsigned slot, uint64_t address)
{
    struct heap_state *state = heap_state(buffer);
    uint64_t word = live_table_take_small(address);
    struct live_block block = live_table_small_block(word);
    unsigned site_slot = heap_site_slot(heap_site_key(block.stack, block.size));
    if (unlikely(!word || block.resets != buffer_resets(buffer) ||
                 !heap_is_tallied(state->coder, site_slot, block))) {
        heap_write_any_counted_free(buffer, slot, address, word);
        return;
    }
    double *amounts = heap_tallied_amounts(state, site_slot);
    amounts[AMOUNT_LIVE_BLOCKS] -= 1;
    amounts[AMOUNT_LIVE_BYTES] -= (double)(int64_t)block.size;
    heap_count_out(buffer, (int64_t)block.size);
    heap_append_known_free(buffer, state->coder, site_slot, slot, address);
}

#endif

/* Writes recorder/format/heap_records.h into a buffer that has been entered. Nothing here seals it. */
#ifndef RECORDER_CAPTURE_HEAP_WRITER_H
#define RECORDER_CAPTURE_HEAP_WRITER_H

#include "recorder/buffer/buffer.h"
#include "recorder/capture/frames.h"
#include "recorder/ring/ring.h"

#define HEAP_HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

/* Addresses whose distances are whole units and fit the widest event. */
#define HEAP_SHORT_ADDRESSES ((UINT64_C(1) << 49) - HEAP_ADDRESS_UNIT)

enum { HEAP_KEY_STACK_BITS = 30, HEAP_KEY_SIZE_BITS = 33, HEAP_KEY_GENERATION_SHIFT = 47 };

void heap_write_plain(struct buffer *buffer, unsigned kind, uint32_t stack, uintptr_t address, uint64_t size);
void heap_write_site(struct buffer *buffer, enum heap_tag tag, unsigned slot, uint32_t stack, uint64_t size);

/* For the next free. */
void heap_write_freed_block(struct buffer *buffer, const struct ring_block *block);

/* A free whose stack is not its native caller. */
void heap_write_free_from(struct buffer *buffer, enum heap_action action, uint32_t stack, uintptr_t address);

/* Whether an address repeats is hard to predict, so this has no branch. */
static inline __attribute__((always_inline)) void
heap_write_event(struct buffer *buffer, enum heap_action action, unsigned slot, uint64_t address)
{
    struct heap_coder *coder = &buffer->heap_coder;
    uint8_t *seen = &coder->seen[address * HEAP_HASH_FACTOR >> (64 - HEAP_CODER_SEEN_BITS)];
    uint64_t *base = &coder->bases[action & HEAP_FREE];
    uint8_t position = (uint8_t)coder->events++, earlier = *seen;
    uint64_t moves = -(uint64_t)(coder->history[earlier] != address), step = address - *base;
    uint64_t distance = zigzag_encode((int64_t)step >> 3), age = (uint8_t)(position - 1 - earlier);
    uint64_t number = age ^ ((age ^ distance) & moves);
    unsigned size = (unsigned)(63 - __builtin_clzll(number | 1)) / 8 + 1;
    *base += step & moves;
    *seen = position;
    coder->history[position] = address;
    uint64_t tag = (unsigned)action << HEAP_ACTION_SHIFT | (size & moves) << HEAP_WIDTH_SHIFT | slot >> 8;
    buffer_append_short(buffer, number << 16 | (slot & 0xff) << 8 | tag, 2 + size);
}

static inline unsigned heap_site_slot(struct buffer *buffer, uint32_t stack, uint64_t size)
{
    uint64_t key = ~(size << HEAP_KEY_STACK_BITS | stack);
    unsigned slot = (unsigned)(key * HEAP_HASH_FACTOR >> (64 - HEAP_CODER_SITE_BITS));
    if (unlikely(buffer->heap_coder.sites[slot] != key || size >> HEAP_KEY_SIZE_BITS)) {
        buffer->heap_coder.sites[slot] = size >> HEAP_KEY_SIZE_BITS ? 0 : key;
        heap_write_site(buffer, TAG_ALLOCATION_SITE, slot, stack, size);
    }
    return slot;
}

static inline __attribute__((always_inline)) void heap_write_allocation(struct buffer *buffer,
                                                                        enum heap_action action,
                                                                        uint32_t stack, uintptr_t address,
                                                                        uint64_t size)
{
    if (unlikely(address & ~HEAP_SHORT_ADDRESSES))
        heap_write_plain(buffer, action, stack, address, size);
    else
        heap_write_event(buffer, action, heap_site_slot(buffer, stack, size), address);
}

static inline unsigned heap_caller_slot(uint64_t key)
{
    return (unsigned)(key * HEAP_HASH_FACTOR >> (64 - HEAP_CODER_CALLER_BITS));
}

uint32_t heap_stack_of_caller(uintptr_t return_address);

static inline __attribute__((always_inline)) void
heap_write_free(struct buffer *buffer, enum heap_action action, uintptr_t return_address, uintptr_t address)
{
    uint64_t generation = atomic_load_explicit(&frames_generation, memory_order_relaxed);
    uint64_t key = (return_address ^ generation << HEAP_KEY_GENERATION_SHIFT) & INT64_MAX;
    unsigned slot = heap_caller_slot(key);
    if (unlikely(address & ~HEAP_SHORT_ADDRESSES)) {
        heap_write_plain(buffer, action, heap_stack_of_caller(return_address), address, 0);
        return;
    }
    if (unlikely(buffer->heap_coder.callers[slot] != key)) {
        heap_write_site(buffer, TAG_FREE_SITE, slot, heap_stack_of_caller(return_address), 0);
        buffer->heap_coder.callers[slot] = key;
    }
    heap_write_event(buffer, action, slot, address);
}

#endif

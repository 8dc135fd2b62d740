/* Writes recorder/format/heap_records.h into a buffer that has been entered. Nothing here seals it.
 *
 * Programs repeat themselves: the same line asks for the same size, and gets an address that was just freed
 * or lies just past the last. So a record names a slot for its stack and size, and gives its address either
 * by how many events ago it was seen or by its distance from the previous new one. A repeated round of a loop
 * then has the same bytes, which zstd removes. For a line whose slot is 0x12, freed by a line whose slot is
 * 0x07:
 *
 *     malloc(32) = 0x5000    0a 12 00 14 ..   a two-byte distance from 0, in units of 8; then the site
 *     malloc(32) = 0x5030    04 12 0c         six units on, zigzagged
 *     free(0x5000)           22 07 01 ..      the address of two events ago; then the caller's stack
 *     malloc(32) = 0x5000    00 12 00         the address of the event before
 *
 * A record of up to eight bytes is built in one register, and written with one store. */
#ifndef RECORDER_HEAP_HEAP_WRITER_H
#define RECORDER_HEAP_HEAP_WRITER_H

#include <stdatomic.h>

#include "recorder/base/hash.h"
#include "recorder/base/varint.h"
#include "recorder/heap/heap_state.h"
#include "recorder/stacks/frames.h"
#include "recorder/stacks/stacks.h"
#include "recorder/store/buffer.h"

/* Addresses whose distances are whole units and fit the widest event. */
#define HEAP_SHORT_ADDRESSES ((UINT64_C(1) << 49) - HEAP_ADDRESS_UNIT)

enum { HEAP_KEY_STACK_BITS = 30, HEAP_KEY_SIZE_BITS = 33, HEAP_KEY_GENERATION_SHIFT = 47 };

struct short_record {
    uint64_t word;
    unsigned size;
};

void heap_write_plain(struct buffer *buffer, unsigned kind, uint32_t stack, uintptr_t address, uint64_t size);

/* Writes and commits a record of up to 8 bytes, followed by the site that it defines. */
void heap_write_with_site(struct buffer *buffer, struct short_record record, uint32_t stack, uint64_t size);
void heap_write_with_caller(struct buffer *buffer, struct short_record record, uint32_t stack);

/* For the next free. */
void heap_write_freed_block(struct buffer *buffer, uint32_t stack, uint64_t size, bool is_of_first_interval);

/* A slot's ninth bit goes in the tag, and the rest in the byte after it. */
static inline uint64_t heap_slot_bytes(unsigned slot)
{
    return (slot & 0xff) << 8 | slot >> 8;
}

/* Whether an address repeats is hard to predict, so this has no branch: both forms are worked out, and
 * `moves`, which is all ones for an address that is not in the history, selects one. */
static ALWAYS_INLINE struct short_record heap_encode_event(struct heap_coder *coder, enum heap_action action,
                                                           unsigned slot, uint64_t address)
{
    uint8_t *seen = &coder->seen[hash_index(address, HEAP_CODER_SEEN_BITS)];
    uint64_t *base = &coder->bases[action & HEAP_FREE];
    uint8_t position = (uint8_t)coder->events++, earlier = *seen;
    uint64_t moves = -(uint64_t)(coder->history[earlier] != address), step = address - *base;
    uint64_t distance = zigzag_encode((int64_t)step >> 3), age = (uint8_t)(position - 1 - earlier);
    uint64_t number = age ^ ((age ^ distance) & moves);
    unsigned size = (unsigned)(63 - __builtin_clzll(number | 1)) / 8 + 1;
    *base += step & moves;
    *seen = position;
    coder->history[position] = address;
    uint64_t tag = (unsigned)action << HEAP_ACTION_SHIFT | (size & moves) << HEAP_WIDTH_SHIFT;
    return (struct short_record){number << 16 | heap_slot_bytes(slot) | tag, 2 + size};
}

/* Never 0, and the same for two sites only if one is too large to keep. */
static inline uint64_t heap_site_key(uint32_t stack, uint64_t size)
{
    return ~(size << HEAP_KEY_STACK_BITS | stack);
}

static inline unsigned heap_site_slot(uint64_t key)
{
    return (unsigned)(hash_index(key, HEAP_CODER_SITE_BITS));
}

/* `record` names the slot of this site. */
static ALWAYS_INLINE void heap_write_for_site(struct buffer *buffer, struct short_record record,
                                              uint32_t stack, uint64_t size)
{
    uint64_t key = heap_site_key(stack, size), *site = &heap_state(buffer)->coder->sites[heap_site_slot(key)];
    if (likely(*site == key && !(size >> HEAP_KEY_SIZE_BITS))) {
        buffer_append_short(buffer, record.word, record.size);
    } else {
        *site = size >> HEAP_KEY_SIZE_BITS ? 0 : key;
        heap_write_with_site(buffer, record, stack, size);
    }
}

static ALWAYS_INLINE void heap_write_allocation(struct buffer *buffer, enum heap_action action,
                                                uint32_t stack, uintptr_t address, uint64_t size)
{
    unsigned slot = heap_site_slot(heap_site_key(stack, size));
    if (unlikely(address & ~HEAP_SHORT_ADDRESSES))
        heap_write_plain(buffer, action, stack, address, size);
    else
        heap_write_for_site(buffer, heap_encode_event(heap_state(buffer)->coder, action, slot, address),
                            stack, size);
}

uint32_t heap_stack_of_caller(uintptr_t return_address);

/* The free's stack is its caller's, or `stack` where the return address is 0. */
static ALWAYS_INLINE void heap_write_free(struct buffer *buffer, enum heap_action action,
                                          uintptr_t return_address, uint32_t stack, uintptr_t address)
{
    if (unlikely(address & ~HEAP_SHORT_ADDRESSES)) {
        heap_write_plain(buffer, action, return_address ? heap_stack_of_caller(return_address) : stack,
                         address, 0);
        return;
    }
    uint64_t generation = atomic_load_explicit(&frames_generation, memory_order_relaxed);
    uint64_t key =
        return_address ? return_address ^ generation << HEAP_KEY_GENERATION_SHIFT : ~(uint64_t)stack;
    unsigned slot = (unsigned)(hash_index(key, HEAP_CODER_CALLER_BITS));
    struct short_record record = heap_encode_event(heap_state(buffer)->coder, action, slot, address);
    if (likely(heap_state(buffer)->coder->callers[slot] == key)) {
        buffer_append_short(buffer, record.word, record.size);
    } else {
        heap_state(buffer)->coder->callers[slot] = key;
        heap_write_with_caller(buffer, record, return_address ? heap_stack_of_caller(return_address) : stack);
    }
}

#endif

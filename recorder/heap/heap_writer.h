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
void heap_write_with_long_site(struct buffer *buffer, struct short_record record, uint32_t stack,
                               uint64_t size);
void heap_write_with_caller(struct buffer *buffer, struct short_record record, uint32_t stack);

/* For the next free. */
void heap_write_freed_block(struct buffer *buffer, uint32_t stack, uint64_t size, bool is_of_first_interval);

/* A slot's ninth bit goes in the tag, and the rest in the byte after it. */
static inline uint64_t heap_slot_bytes(unsigned slot)
{
    return (slot & 0xff) << 8 | slot >> 8;
}

/* Adds the address to the history. True if it was there already, `age` + 1 events ago. */
static ALWAYS_INLINE bool heap_note_address(struct heap_coder *coder, uint64_t address, uint8_t *age)
{
    uint8_t *seen = &coder->seen[hash_index(address, HEAP_CODER_SEEN_BITS)];
    uint8_t position = (uint8_t)coder->events++, earlier = *seen;
    bool repeats = coder->history[earlier] == address;
    *seen = position;
    coder->history[position] = address;
    *age = (uint8_t)(position - 1 - earlier);
    return repeats;
}

static ALWAYS_INLINE struct short_record heap_encode_repeat(enum heap_action action, unsigned slot,
                                                            uint8_t age)
{
    return (struct short_record){
        (uint64_t)age << 16 | heap_slot_bytes(slot) | (unsigned)action << HEAP_ACTION_SHIFT, 3};
}

static ALWAYS_INLINE struct short_record heap_encode_move(struct heap_coder *coder, enum heap_action action,
                                                          unsigned slot, uint64_t address)
{
    uint64_t *base = &coder->bases[action & HEAP_FREE];
    uint64_t distance = zigzag_encode((int64_t)(address - *base) >> 3);
    unsigned width = cpu_top_bit(distance | 1) / 8 + 1;
    *base = address;
    uint64_t tag = (unsigned)action << HEAP_ACTION_SHIFT | width << HEAP_WIDTH_SHIFT;
    return (struct short_record){distance << 16 | heap_slot_bytes(slot) | tag, 2 + width};
}

static ALWAYS_INLINE struct short_record heap_encode_event(struct heap_coder *coder, enum heap_action action,
                                                           unsigned slot, uint64_t address)
{
    uint8_t age;
    return heap_note_address(coder, address, &age) ? heap_encode_repeat(action, slot, age)
                                                   : heap_encode_move(coder, action, slot, address);
}

/* For a slot that is defined. Each form is appended apart, as a constant size halves the work of that. */
static ALWAYS_INLINE void heap_append_event(struct buffer *buffer, struct heap_coder *coder,
                                            enum heap_action action, unsigned slot, uint64_t address)
{
    uint8_t age;
    if (heap_note_address(coder, address, &age)) {
        struct short_record record = heap_encode_repeat(action, slot, age);
        buffer_append_short(buffer, record.word, record.size);
    } else {
        struct short_record record = heap_encode_move(coder, action, slot, address);
        buffer_append_short(buffer, record.word, record.size);
    }
}

enum { HEAP_SHORT_VARINT_BITS = 28 };

/* A number of up to HEAP_SHORT_VARINT_BITS, with no branch on its length. Times 37 over 256 divides by 7.
 * Each added term moves the bits above a 7-bit group up by one, and the constant sets the high bit of all
 * bytes but the last: 300 is 0x12c, spread 0x022c, and written 0xac 0x02. */
static ALWAYS_INLINE struct short_record heap_short_varint(uint32_t value)
{
    unsigned extra = cpu_top_bit(value | 1) * 37 >> 8;
    uint32_t spread = value + (value & 0xfffff80) + 2 * (value & 0xfffc000) + 4 * (value & 0xfe00000);
    return (struct short_record){spread | (0x808080u >> 8 * (3 - extra)), 1 + extra};
}

static ALWAYS_INLINE void heap_append_pair(struct buffer *buffer, struct short_record first,
                                           struct short_record second)
{
    uint8_t *next = buffer->next;
    first.word |= HEAP_DEFINES_SITE;
    __builtin_memcpy(next, &first.word, sizeof first.word);
    __builtin_memcpy(next + first.size, &second.word, sizeof second.word);
    buffer_publish(
        buffer, next + first.size + second.size,
        checksum_short(checksum_short(buffer->checksum, first.word, first.size), second.word, second.size));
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

static ALWAYS_INLINE bool heap_site_is_defined(const struct heap_coder *coder, uint32_t stack, uint64_t size)
{
    uint64_t key = heap_site_key(stack, size);
    return likely(coder->sites[heap_site_slot(key)] == key) && likely(!(size >> HEAP_KEY_SIZE_BITS));
}

/* Inline, as a program with many sizes defines a site in most of its allocations. */
static ALWAYS_INLINE void heap_write_with_site(struct buffer *buffer, struct heap_coder *coder,
                                               struct short_record record, uint32_t stack, uint64_t size)
{
    uint64_t key = heap_site_key(stack, size);
    coder->tallied[heap_site_slot(key)] = 0;
    if (unlikely((stack | size) >> HEAP_SHORT_VARINT_BITS)) {
        coder->sites[heap_site_slot(key)] = size >> HEAP_KEY_SIZE_BITS ? 0 : key;
        heap_write_with_long_site(buffer, record, stack, size);
        return;
    }
    coder->sites[heap_site_slot(key)] = key;
    struct short_record site = heap_short_varint(stack), amount = heap_short_varint((uint32_t)size);
    heap_append_pair(
        buffer, record,
        (struct short_record){site.word | amount.word << 8 * site.size, site.size + amount.size});
}

/* For an address within HEAP_SHORT_ADDRESSES. */
static ALWAYS_INLINE void heap_write_short_allocation(struct buffer *buffer, enum heap_action action,
                                                      uint32_t stack, uintptr_t address, uint64_t size)
{
    struct heap_coder *coder = heap_state(buffer)->coder;
    unsigned slot = heap_site_slot(heap_site_key(stack, size));
    if (likely(heap_site_is_defined(coder, stack, size)))
        heap_append_event(buffer, coder, action, slot, address);
    else
        heap_write_with_site(buffer, coder, heap_encode_event(coder, action, slot, address), stack, size);
}

static ALWAYS_INLINE void heap_write_allocation(struct buffer *buffer, enum heap_action action,
                                                uint32_t stack, uintptr_t address, uint64_t size)
{
    if (unlikely(address & ~HEAP_SHORT_ADDRESSES))
        heap_write_plain(buffer, action, stack, address, size);
    else
        heap_write_short_allocation(buffer, action, stack, address, size);
}

/* heap_write_freed_block for a block of the first interval, and its free, where both slots are defined. */
static ALWAYS_INLINE void heap_append_known_free(struct buffer *buffer, struct heap_coder *coder,
                                                 unsigned site_slot, unsigned slot, uint64_t address)
{
    uint64_t freed = heap_slot_bytes(site_slot) | TAG_FREED_FIRST_BLOCK;
    uint8_t age;
    if (heap_note_address(coder, address, &age)) {
        struct short_record record = heap_encode_repeat(HEAP_FREE, slot, age);
        buffer_append_short(buffer, freed | record.word << 16, 2 + record.size);
        return;
    }
    struct short_record record = heap_encode_move(coder, HEAP_FREE, slot, address);
    if (likely(2 + record.size <= sizeof record.word)) {
        buffer_append_short(buffer, freed | record.word << 16, 2 + record.size);
    } else {
        buffer_append_short(buffer, freed, 2);
        buffer_append_short(buffer, record.word, record.size);
    }
}

uint32_t heap_stack_of_caller(uintptr_t return_address);

static inline uint64_t heap_return_key(uintptr_t return_address)
{
    uint64_t generation = atomic_load_explicit(&frames_generation, memory_order_relaxed);
    return return_address ^ generation << HEAP_KEY_GENERATION_SHIFT;
}

/* The free's stack is its caller's, or `stack` where the return address is 0. */
static inline uint64_t heap_caller_key(uintptr_t return_address, uint32_t stack)
{
    return return_address ? heap_return_key(return_address) : ~(uint64_t)stack;
}

static inline unsigned heap_caller_slot(uint64_t key)
{
    return (unsigned)hash_index(key, HEAP_CODER_CALLER_BITS);
}

static ALWAYS_INLINE void heap_write_free(struct buffer *buffer, enum heap_action action,
                                          uintptr_t return_address, uint32_t stack, uintptr_t address)
{
    if (unlikely(address & ~HEAP_SHORT_ADDRESSES)) {
        heap_write_plain(buffer, action, return_address ? heap_stack_of_caller(return_address) : stack,
                         address, 0);
        return;
    }
    uint64_t key = heap_caller_key(return_address, stack);
    unsigned slot = heap_caller_slot(key);
    struct heap_coder *coder = heap_state(buffer)->coder;
    if (likely(coder->callers[slot] == key)) {
        heap_append_event(buffer, coder, action, slot, address);
    } else {
        struct short_record record = heap_encode_event(coder, action, slot, address);
        coder->callers[slot] = key;
        heap_write_with_caller(buffer, record, return_address ? heap_stack_of_caller(return_address) : stack);
    }
}

#endif

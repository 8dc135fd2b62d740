#include "recorder/heap/heap_writer.h"

#include <string.h>

#include "recorder/base/checksum.h"
#include "recorder/base/varint.h"
#include "recorder/stacks/stacks.h"

void heap_write_plain(struct buffer *buffer, unsigned kind, uint32_t stack, uintptr_t address, uint64_t size)
{
    uint8_t *next = buffer->next;
    *next++ = TAG_HEAP_PLAIN;
    *next++ = (uint8_t)kind;
    buffer_commit(buffer, put_varint(put_varint(put_varint(next, stack), address), size));
}

enum { SHORT_VARINT_BITS = 28 };

/* A number of up to SHORT_VARINT_BITS, with no branch on its length. Times 37 over 256 divides by 7. Each
 * added term moves the bits above a 7-bit group up by one, and the constant sets the high bit of all bytes
 * but the last: 300 is 0x12c, spread 0x022c, and written 0xac 0x02. */
static inline struct short_record short_varint(uint32_t value)
{
    unsigned extra = (unsigned)(31 - __builtin_clz(value | 1)) * 37 >> 8;
    uint32_t spread = value + (value & 0xfffff80) + 2 * (value & 0xfffc000) + 4 * (value & 0xfe00000);
    return (struct short_record){spread | (0x808080u >> 8 * (3 - extra)), 1 + extra};
}

static inline void append_pair(struct buffer *buffer, struct short_record first, struct short_record second)
{
    uint8_t *next = buffer->next;
    first.word |= HEAP_DEFINES_SITE;
    memcpy(next, &first.word, sizeof first.word);
    memcpy(next + first.size, &second.word, sizeof second.word);
    buffer_publish(
        buffer, next + first.size + second.size,
        checksum_short(checksum_short(buffer->checksum, first.word, first.size), second.word, second.size));
}

/* Returns where the site goes on. */
static uint8_t *put_with_stack(struct buffer *buffer, struct short_record record, uint32_t stack)
{
    record.word |= HEAP_DEFINES_SITE;
    memcpy(buffer->next, &record.word, sizeof record.word);
    return put_varint(buffer->next + record.size, stack);
}

void heap_write_with_site(struct buffer *buffer, struct short_record record, uint32_t stack, uint64_t size)
{
    uint64_t key = heap_site_key(stack, size);
    struct heap_coder *coder = heap_state(buffer)->coder;
    coder->sites[heap_site_slot(key)] = size >> HEAP_KEY_SIZE_BITS ? 0 : key;
    coder->tallied[heap_site_slot(key)] = 0;
    if (unlikely((stack | size) >> SHORT_VARINT_BITS)) {
        buffer_commit(buffer, put_varint(put_with_stack(buffer, record, stack), size));
        return;
    }
    struct short_record site = short_varint(stack), amount = short_varint((uint32_t)size);
    append_pair(buffer, record,
                (struct short_record){site.word | amount.word << 8 * site.size, site.size + amount.size});
}

void heap_write_with_caller(struct buffer *buffer, struct short_record record, uint32_t stack)
{
    if (unlikely(stack >> SHORT_VARINT_BITS))
        buffer_commit(buffer, put_with_stack(buffer, record, stack));
    else
        append_pair(buffer, record, short_varint(stack));
}

void heap_write_freed_block(struct buffer *buffer, uint32_t stack, uint64_t size, bool is_of_first_interval)
{
    unsigned slot = heap_site_slot(heap_site_key(stack, size));
    unsigned tag = is_of_first_interval ? TAG_FREED_FIRST_BLOCK : TAG_FREED_BLOCK;
    struct short_record record = {heap_slot_bytes(slot) | tag, 2};
    if (likely(heap_site_is_defined(heap_state(buffer)->coder, stack, size)))
        buffer_append_short(buffer, record.word, record.size);
    else
        heap_write_with_site(buffer, record, stack, size);
}

uint32_t heap_stack_of_caller(uintptr_t return_address)
{
    return stacks_push(0, frames_of_return(return_address));
}

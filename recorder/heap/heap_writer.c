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

/* Returns where the site goes on. */
static uint8_t *put_with_stack(struct buffer *buffer, struct short_record record, uint32_t stack)
{
    record.word |= HEAP_DEFINES_SITE;
    memcpy(buffer->next, &record.word, sizeof record.word);
    return put_varint(buffer->next + record.size, stack);
}

void heap_write_with_long_site(struct buffer *buffer, struct short_record record, uint32_t stack,
                               uint64_t size)
{
    buffer_commit(buffer, put_varint(put_with_stack(buffer, record, stack), size));
}

void heap_write_with_caller(struct buffer *buffer, struct short_record record, uint32_t stack)
{
    if (unlikely(stack >> HEAP_SHORT_VARINT_BITS))
        buffer_commit(buffer, put_with_stack(buffer, record, stack));
    else
        heap_append_pair(buffer, record, heap_short_varint(stack));
}

void heap_write_freed_block(struct buffer *buffer, uint32_t stack, uint64_t size, bool is_of_first_interval)
{
    unsigned slot = heap_site_slot(heap_site_key(stack, size));
    unsigned tag = is_of_first_interval ? TAG_FREED_FIRST_BLOCK : TAG_FREED_BLOCK;
    struct short_record record = {heap_slot_bytes(slot) | tag, 2};
    if (likely(heap_site_is_defined(heap_state(buffer)->coder, stack, size)))
        buffer_append_short(buffer, record.word, record.size);
    else
        heap_write_with_site(buffer, heap_state(buffer)->coder, record, stack, size);
}

uint32_t heap_stack_of_caller(uintptr_t return_address)
{
    return stacks_push(0, frames_of_return(return_address));
}

#include "recorder/capture/heap_writer.h"

#include "recorder/capture/stacks.h"

void heap_write_plain(struct buffer *buffer, unsigned kind, uint32_t stack, uintptr_t address, uint64_t size)
{
    uint8_t *next = buffer->next;
    *next++ = TAG_HEAP_PLAIN;
    *next++ = (uint8_t)kind;
    buffer_commit(buffer, put_varint(put_varint(put_varint(next, stack), address), size));
}

void heap_write_site(struct buffer *buffer, enum heap_tag tag, unsigned slot, uint32_t stack, uint64_t size)
{
    uint8_t *next = buffer->next;
    *next++ = (uint8_t)tag;
    *next++ = (uint8_t)slot;
    *next++ = (uint8_t)(slot >> 8);
    next = put_varint(next, stack);
    buffer_commit(buffer, tag == TAG_ALLOCATION_SITE ? put_varint(next, size) : next);
}

void heap_write_freed_block(struct buffer *buffer, const struct ring_block *block)
{
    unsigned slot = heap_site_slot(buffer, block->stack, block->size);
    unsigned tag = block->first_interval ? TAG_FREED_FIRST_BLOCK : TAG_FREED_BLOCK;
    buffer_append_short(buffer, (slot & 0xff) << 8 | tag | slot >> 8, 2);
}

/* Its key has the top bit set, which a native caller's never has. */
void heap_write_free_from(struct buffer *buffer, enum heap_action action, uint32_t stack, uintptr_t address)
{
    uint64_t key = ~(uint64_t)stack;
    unsigned slot = heap_caller_slot(key);
    if (address & ~HEAP_SHORT_ADDRESSES) {
        heap_write_plain(buffer, action, stack, address, 0);
        return;
    }
    if (buffer->heap_coder.callers[slot] != key) {
        heap_write_site(buffer, TAG_FREE_SITE, slot, stack, 0);
        buffer->heap_coder.callers[slot] = key;
    }
    heap_write_event(buffer, action, slot, address);
}

uint32_t heap_stack_of_caller(uintptr_t return_address)
{
    return stacks_push(0, frames_of_return(return_address));
}

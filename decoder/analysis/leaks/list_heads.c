#include "decoder/analysis/leaks/list_heads.h"

/* The collector keeps two flags in `previous`. */
enum { HEAD_SIZE = 16, HEAD_SLOTS = 2, NEXT_OFFSET = 0, PREVIOUS_OFFSET = 8, FLAG_BITS = 3 };

#define NO_HEAD UINT64_MAX

/* The number of the head that could start at this address of the block. */
static uint64_t head_at(const struct block_set *set, uint32_t block, uint64_t address)
{
    uint64_t offset = block == NO_BLOCK ? 1 : address - set->blocks[block].address;
    return offset % HEAD_SIZE == 0 && offset / HEAD_SIZE < HEAD_SLOTS
               ? (uint64_t)block * HEAD_SLOTS + offset / HEAD_SIZE
               : NO_HEAD;
}

struct link_reader {
    const struct block_set *set;
    struct cursor cursor;
    struct scanned_pointer pointer;
    uint32_t hint;
    uint64_t from, to; /* heads */
};

/* Goes to the next pointer that leads from this field of a possible head to another. */
static bool next_link(struct link_reader *reader, unsigned field)
{
    while (scan_next_pointer(&reader->cursor, &reader->pointer)) {
        uint64_t address = reader->pointer.address, value = reader->pointer.value & ~(uint64_t)FLAG_BITS;
        if (address % HEAD_SIZE != field || value % HEAD_SIZE != 0)
            continue;
        reader->from =
            head_at(reader->set, block_set_find_near(reader->set, address, &reader->hint), address - field);
        if (reader->from != NO_HEAD &&
            (reader->to = head_at(reader->set, block_set_find(reader->set, value), value)) != NO_HEAD)
            return true;
    }
    return false;
}

uint8_t *list_heads_find(const struct block_set *set, const struct scanned_memory *memory)
{
    g_autofree uint32_t *nexts = g_new0(uint32_t, (size_t)set->count * HEAD_SLOTS); /* blocks, from 1 */
    struct link_reader reader = {.set = set, .cursor = scan_cursor(memory->pointers)};
    while (next_link(&reader, NEXT_OFFSET))
        nexts[reader.from] = (uint32_t)(reader.to / HEAD_SLOTS) + 1;

    uint8_t *heads = g_new0(uint8_t, set->count); /* a bit for each slot */
    reader = (struct link_reader){.set = set, .cursor = scan_cursor(memory->pointers)};
    while (next_link(&reader, PREVIOUS_OFFSET)) {
        if (nexts[reader.to] != reader.from / HEAD_SLOTS + 1)
            continue;
        heads[reader.from / HEAD_SLOTS] |= 1 << reader.from % HEAD_SLOTS;
        heads[reader.to / HEAD_SLOTS] |= 1 << reader.to % HEAD_SLOTS;
    }
    return heads;
}

bool list_heads_is_link(const uint8_t *heads, const struct block_set *set, uint32_t block, uint64_t value)
{
    if (!heads || block == NO_BLOCK || !heads[block])
        return false;
    uint64_t head = head_at(set, block, value & ~(uint64_t)FLAG_BITS);
    return head != NO_HEAD && heads[block] & 1 << head % HEAD_SLOTS;
}

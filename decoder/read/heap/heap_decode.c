#include "decoder/read/heap/heap_decode.h"

#include <inttypes.h>

#include "decoder/read/stacks/stack_decode.h"
#include "recorder/base/varint.h"
#include "recorder/format/heap_records.h"
#include "recorder/format/memory_map_records.h"

enum { ACTION_MASK = 3, WIDTH_MASK = 7, FREED_TAG_MASK = 0xfc };

struct site {
    uint64_t size;
    uint32_t stack;
    bool is_defined;
};

struct block_state {
    uint64_t events;
    uint64_t bases[2];
    uint64_t history[HEAP_HISTORY];
    struct site sites[2][HEAP_SLOT_LIMIT];
    struct site freed;   /* the block that the next free releases, */
    uint8_t freed_flags; /* unless this is 0 */
    bool lacks_stacks;
};

static const struct {
    bool is_known;
    uint8_t kind, flags;
} meanings[] = {
    [HEAP_ALLOCATE] = {true, EVENT_ALLOCATION, 0},
    [HEAP_FREE] = {true, EVENT_FREE, 0},
    [HEAP_REALLOC] = {true, EVENT_ALLOCATION, EVENT_REALLOCATION},
    [HEAP_REALLOC_FREE] = {true, EVENT_FREE, EVENT_REALLOCATION},
    [HEAP_PLAIN_POOL | HEAP_ALLOCATE] = {true, EVENT_ALLOCATION, EVENT_POOL},
    [HEAP_PLAIN_POOL | HEAP_FREE] = {true, EVENT_FREE, EVENT_POOL},
    [HEAP_PLAIN_MAP] = {true, EVENT_MAP, 0},
    [HEAP_PLAIN_UNMAP] = {true, EVENT_UNMAP, 0},
};

/* Field by field: gcc builds a compound literal on the stack, and copying it from there stalls the processor.
 */
static inline void write_event(struct event *event, uint64_t ticks, unsigned meaning, const struct site *site,
                               uint64_t address)
{
    event->time = ticks;
    event->kind = meanings[meaning].kind;
    event->flags = meanings[meaning].flags;
    event->detail = 0;
    event->stack = site->stack;
    event->address = address;
    event->size = site->size;
    event->origin = 0;
}

static void add_freed_block(struct block_state *state, struct event *event)
{
    if (event->kind == EVENT_FREE) {
        event->flags |= state->freed_flags;
        event->size = state->freed.size;
        event->origin = state->freed.stack;
    }
    state->freed_flags = 0;
}

static void note_lost_stack(struct block_decoder *block)
{
    struct block_state *state = block->families[FAMILY_HEAP];
    if (!state->lacks_stacks)
        recording_add_damage(block->image->recording,
                             "%s: some heap events have no stack, as definitions are missing",
                             block->image->path);
    state->lacks_stacks = true;
}

static inline bool read_stack(struct block_decoder *block, struct cursor *cursor, struct site *site)
{
    uint64_t id;
    if (!cursor_read_varint(cursor, &id))
        return false;
    *site = (struct site){.stack = stack_decoder_stack(block->image->families[FAMILY_STACK], id),
                          .is_defined = true};
    if (G_UNLIKELY(id && !site->stack))
        note_lost_stack(block);
    return true;
}

/* Takes a record of `size` bytes that starts with `word`, and the site that it may define. NULL, with the
 * cursor anywhere, if it is cut short or its site is not defined. */
static inline __attribute__((always_inline)) const struct site *read_site(struct block_decoder *block,
                                                                          struct cursor *cursor,
                                                                          uint64_t word, unsigned size,
                                                                          struct site *sites, bool has_size)
{
    /* The slot's ninth bit is the tag's lowest. */
    struct site *site = &sites[(word & 1) << 8 | (word >> 8 & 0xff)];
    if (G_UNLIKELY(!cursor_skip(cursor, size)))
        return NULL;
    if (!(word & HEAP_DEFINES_SITE))
        return site->is_defined ? site : NULL;
    return read_stack(block, cursor, site) && (!has_size || cursor_read_varint(cursor, &site->size)) ? site
                                                                                                     : NULL;
}

static bool decode_plain(struct block_decoder *block)
{
    struct block_state *state = block->families[FAMILY_HEAP];
    struct site site;
    uint64_t address;
    uint8_t meaning;
    if (!cursor_read(&block->cursor, &meaning, 1) || !read_stack(block, &block->cursor, &site) ||
        !cursor_read_varint(&block->cursor, &address) || !cursor_read_varint(&block->cursor, &site.size))
        return error_at(&block->cursor, "a heap record is cut short");
    if (meaning >= G_N_ELEMENTS(meanings) || !meanings[meaning].is_known)
        return error_at(&block->cursor, "unknown kind of heap record %u", meaning);
    struct event *event = block->next++;
    write_event(event, block->ticks, meaning, &site, address);
    if (state->freed_flags)
        add_freed_block(state, event);
    return true;
}

static bool decode_freed_block(struct block_decoder *block, uint64_t word)
{
    struct block_state *state = block->families[FAMILY_HEAP];
    const struct site *site = read_site(block, &block->cursor, word, 2, state->sites[HEAP_ALLOCATE], true);
    if (!site)
        return error_at(&block->cursor, "a freed block is cut short or names a site that is not defined");
    state->freed = *site;
    state->freed_flags =
        EVENT_KNOWS_BLOCK | ((word & FREED_TAG_MASK) == TAG_FREED_FIRST_BLOCK ? EVENT_FIRST_INTERVAL : 0);
    BLOCK_DESCRIBE(block, "the next free is of %" PRIu64 " bytes", site->size);
    return true;
}

/* The next 8 bytes, with zeros past the end. An event fits them, and so is read without a branch. */
static inline uint64_t peek_word(struct cursor cursor)
{
    uint64_t word = 0;
    if (G_UNLIKELY(!cursor_read(&cursor, &word, sizeof word))) {
        uint8_t bytes[sizeof word] = {0};
        cursor_read(&cursor, bytes, cursor_left(&cursor));
        memcpy(&word, bytes, sizeof word);
    }
    return word;
}

/* An address is a distance from the base of its side, or repeats a recent event's. With a base of 0x1000, the
 * distance 8 (+4 after zigzag, in units of 8 bytes) gives 0x1020 and moves the base there; the repeat 0 gives
 * the previous event's address and leaves the base alone.
 *
 * Which of the two comes next cannot be predicted, so both are worked out and a mask picks one:
 * a ^ ((a ^ b) & mask) is b where the mask is all ones, and a where it is 0. */
static inline uint64_t follow_address(struct block_state *state, unsigned side, uint64_t number,
                                      bool is_distance)
{
    uint64_t base = state->bases[side], moves = -(uint64_t)is_distance;
    uint64_t moved = base + (uint64_t)zigzag_decode(number) * HEAP_ADDRESS_UNIT;
    uint64_t repeated = state->history[(state->events - 1 - number) % HEAP_HISTORY];
    uint64_t address = repeated ^ ((repeated ^ moved) & moves);
    state->bases[side] = base ^ ((base ^ moved) & moves);
    state->history[state->events++ % HEAP_HISTORY] = address;
    return address;
}

/* Decodes at least one event, and stops before any record that is not an intact one. False if the first is
 * not.
 *
 * `word` holds a whole event, lowest byte first: the tag, the slot, then the address's bytes. So 24 05 08 is
 * a free (0x20) with an address of one byte (0x04), by the caller in slot 5, at the distance 8. */
static bool decode_events(struct block_decoder *block)
{
    struct block_state *state = block->families[FAMILY_HEAP];
    struct cursor cursor = block->cursor;
    struct event *first = block->next, *next = first, *limit = block->limit;
    uint64_t ticks = block->ticks;
    do {
        uint64_t word = peek_word(cursor);
        unsigned width = word >> HEAP_WIDTH_SHIFT & WIDTH_MASK, size = width + !width;
        unsigned action = word >> HEAP_ACTION_SHIFT & ACTION_MASK, side = action & HEAP_FREE;
        if (G_UNLIKELY((word & TAG_CALL_FIRST) || width > HEAP_WIDTH_MAX))
            break;
        struct cursor rest = cursor;
        const struct site *site = read_site(block, &rest, word, 2 + size, state->sites[side], !side);
        if (G_UNLIKELY(!site))
            break;
        cursor.next = rest.next;
        uint64_t number = word >> 16 & ((UINT64_C(1) << 8 * size) - 1);
        write_event(next++, ticks, action, site, follow_address(state, side, number, width));
    } while (next < limit);
    if (next > first && state->freed_flags)
        add_freed_block(state, first);
    block->cursor = cursor;
    block->next = next;
    return next > first;
}

static bool decode_record(struct block_decoder *block)
{
    uint64_t word = peek_word(block->cursor);
    uint8_t tag = (uint8_t)word;
    if ((tag >> HEAP_WIDTH_SHIFT & WIDTH_MASK) <= HEAP_WIDTH_MAX)
        return decode_events(block) ||
               error_at(&block->cursor, "a heap event is cut short or names a site that is not defined");
    if ((tag & FREED_TAG_MASK) == TAG_FREED_BLOCK || (tag & FREED_TAG_MASK) == TAG_FREED_FIRST_BLOCK)
        return decode_freed_block(block, word);
    if (tag != TAG_HEAP_PLAIN)
        return error_at(&block->cursor, "unknown heap record 0x%02x", tag);
    return cursor_skip(&block->cursor, 1) && decode_plain(block);
}

static bool decode_records(struct block_decoder *block)
{
    do {
        if (!decode_record(block))
            return false;
    } while (block_continues(block, TAG_HEAP_FIRST, TAG_CALL_FIRST - 1));
    return true;
}

static bool decode_map_record(struct block_decoder *block, unsigned kind, struct cursor *fields)
{
    struct event *event = block_emit(block, EVENT_MEMORY_MAP);
    event->detail = (uint16_t)kind;
    event->size = cursor_left(fields);
    return cursor_read_bytes(fields, event->size, &event->payload);
}

static bool decode_extended(struct block_decoder *block, unsigned kind, struct cursor *fields)
{
    if (kind >= EXTENDED_MAP_AREA && kind <= EXTENDED_MAP_END && block->channel == CHANNEL_EVENTS)
        return decode_map_record(block, kind, fields);
    uint64_t size;
    if ((kind != EXTENDED_RESIDENT && kind != EXTENDED_SAMPLING) || block->channel != CHANNEL_EVENTS)
        return true;
    if (!cursor_read_varint(fields, &size))
        return error_at(fields, "a heap record is cut short");
    block_emit(block, kind == EXTENDED_RESIDENT ? EVENT_RESIDENT : EVENT_SAMPLING)->size = size;
    return true;
}

const struct family heap_family = {
    .first_extended = EXTENDED_HEAP,
    .end_extended = EXTENDED_CALL,
    .block_state_size = sizeof(struct block_state),
    .decode_event = decode_records,
    .decode_extended = decode_extended,
};

/* Mappings are heap records, with meanings of their own. */
const struct family mappings_family = {0};

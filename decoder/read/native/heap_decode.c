#include "decoder/read/native/heap_decode.h"

#include <inttypes.h>

enum {
    ACTION_MASK = 3,
    WIDTH_MASK = 7,
    SLOT_HIGH_MASK = 3
};

static const struct {
    uint8_t kind, flags;
    const char *name;
} meanings[] = {
    [HEAP_ALLOCATE] = {EVENT_ALLOCATION, 0, "allocation"},
    [HEAP_FREE] = {EVENT_FREE, 0, "free"},
    [HEAP_REALLOC] = {EVENT_ALLOCATION, EVENT_REALLOCATION, "realloc"},
    [HEAP_REALLOC_FREE] = {EVENT_FREE, EVENT_REALLOCATION, "realloc-free"},
    [HEAP_PLAIN_POOL | HEAP_ALLOCATE] = {EVENT_ALLOCATION, EVENT_POOL, "pool-allocation"},
    [HEAP_PLAIN_POOL | HEAP_FREE] = {EVENT_FREE, EVENT_POOL, "pool-free"},
    [HEAP_PLAIN_MAP] = {EVENT_MAP, 0, "map"},
    [HEAP_PLAIN_UNMAP] = {EVENT_UNMAP, 0, "unmap"},
};

/* One record, read. A site's definition has only its slot and site. */
struct heap_record {
    bool is_event;
    uint8_t meaning;
    uint16_t slot;
    uint64_t address;
    struct heap_site site;
};

void heap_decoder_start(struct heap_decoder *decoder, const struct stack_decoder *stacks)
{
    memset(decoder, 0, sizeof *decoder);
    decoder->stacks = stacks;
}

static bool read_stack(struct heap_decoder *decoder, struct cursor *cursor, struct heap_site *site)
{
    uint64_t id;
    if (!cursor_read_varint(cursor, &id) || id > UINT32_MAX)
        return false;
    site->stack = stack_decoder_stack(decoder->stacks, id);
    site->id = (uint32_t)id;
    site->is_defined = true;
    decoder->undefined_stacks += id && !site->stack;
    return true;
}

static bool read_site(struct heap_decoder *decoder, uint8_t tag, struct cursor *cursor,
                      struct heap_record *record)
{
    bool frees = tag == TAG_FREE_SITE;
    record->meaning = frees ? HEAP_FREE : HEAP_ALLOCATE;
    if (!cursor_read(cursor, &record->slot, sizeof record->slot) || record->slot >= HEAP_SLOT_LIMIT ||
        !read_stack(decoder, cursor, &record->site) ||
        !(frees || cursor_read_varint(cursor, &record->site.size)))
        return error_at(cursor, "a heap site is cut short or has a bad slot");
    decoder->sites[frees][record->slot] = record->site;
    return true;
}

static bool read_plain(struct heap_decoder *decoder, struct cursor *cursor, struct heap_record *record)
{
    if (!cursor_read(cursor, &record->meaning, 1) || !read_stack(decoder, cursor, &record->site) ||
        !cursor_read_varint(cursor, &record->address) || !cursor_read_varint(cursor, &record->site.size))
        return error_at(cursor, "a heap record is cut short");
    if (record->meaning >= G_N_ELEMENTS(meanings) || !meanings[record->meaning].name)
        return error_at(cursor, "unknown kind of heap record %u", record->meaning);
    record->is_event = true;
    return true;
}

static bool read_rare(struct heap_decoder *decoder, struct cursor *cursor, struct heap_record *record)
{
    uint8_t tag = 0;
    *record = (struct heap_record){0};
    cursor_read(cursor, &tag, 1);
    if (tag == TAG_ALLOCATION_SITE || tag == TAG_FREE_SITE)
        return read_site(decoder, tag, cursor, record);
    if (tag == TAG_HEAP_PLAIN)
        return read_plain(decoder, cursor, record);
    return error_at(cursor, "unknown heap record 0x%02x", tag);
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

static inline unsigned event_width(uint64_t word)
{
    return word >> HEAP_WIDTH_SHIFT & WIDTH_MASK;
}

/* Changes nothing when the event is cut short or its site is not defined. */
static inline bool read_event(struct heap_decoder *decoder, uint64_t word, struct cursor *cursor,
                              struct heap_record *record)
{
    unsigned width = event_width(word), address_size = width + !width;
    unsigned action = word >> HEAP_ACTION_SHIFT & ACTION_MASK, side = action & HEAP_FREE;
    unsigned slot = (word & SLOT_HIGH_MASK) << 8 | (word >> 8 & 0xff);
    const struct heap_site *site = &decoder->sites[side][slot];
    if (G_UNLIKELY(!site->is_defined || !cursor_skip(cursor, 2 + address_size)))
        return false;

    uint64_t number = word >> 16 & ((UINT64_C(1) << 8 * address_size) - 1);
    uint64_t base = decoder->bases[side];
    uint64_t moved = base + (uint64_t)zigzag_decode(number) * HEAP_ADDRESS_UNIT;
    uint64_t repeated = decoder->history[(decoder->events - 1 - number) % HEAP_HISTORY];
    uint64_t moves = -(uint64_t)(width != 0);
    uint64_t address = repeated ^ ((repeated ^ moved) & moves);
    decoder->bases[side] = base ^ ((base ^ moved) & moves);
    decoder->history[decoder->events++ % HEAP_HISTORY] = address;
    *record = (struct heap_record){true, (uint8_t)action, (uint16_t)slot, address, *site};
    return true;
}

static bool read_record(struct heap_decoder *decoder, struct cursor *cursor, struct heap_record *record)
{
    uint64_t word = peek_word(*cursor);
    if (event_width(word) > HEAP_WIDTH_MAX)
        return read_rare(decoder, cursor, record);
    if (read_event(decoder, word, cursor, record))
        return true;
    error_at(cursor, "a heap event is cut short or names a site that is not defined");
    return false;
}

static inline void fill_event(struct event *event, const struct event *model, struct heap_record record)
{
    *event = (struct event){
        .time = model->time,
        .process = model->process,
        .thread = model->thread,
        .kind = meanings[record.meaning].kind,
        .flags = meanings[record.meaning].flags,
        .stack = record.site.stack,
        .address = record.address,
        .size = record.site.size,
    };
}

static inline bool is_heap_next(struct cursor cursor)
{
    uint8_t tag;
    return cursor_read(&cursor, &tag, 1) && tag < TAG_CALL_FIRST;
}

/* The common case, with the cursor in registers. Stops before any record that is not an intact event. */
static size_t decode_events(struct heap_decoder *decoder, struct cursor *cursor, struct event model,
                            struct event *events, size_t capacity)
{
    struct cursor local = *cursor;
    size_t count = 0;
    for (struct heap_record record; count < capacity; count++) {
        uint64_t word = peek_word(local);
        if ((word & TAG_CALL_FIRST) || event_width(word) > HEAP_WIDTH_MAX ||
            !read_event(decoder, word, &local, &record))
            break;
        fill_event(&events[count], &model, record);
    }
    *cursor = local;
    return count;
}

bool heap_decode_records(struct heap_decoder *decoder, struct cursor *cursor, const struct event *model,
                         struct event *events, size_t capacity, size_t *count)
{
    for (;;) {
        *count += decode_events(decoder, cursor, *model, events + *count, capacity - *count);
        if (*count == capacity || !is_heap_next(*cursor))
            return true;
        struct heap_record record;
        if (!read_record(decoder, cursor, &record))
            return false;
        if (record.is_event)
            fill_event(&events[(*count)++], model, record);
    }
}

bool heap_decode_extended(uint64_t kind, struct cursor *payload, struct event *event)
{
    if (kind != EXTENDED_RESIDENT && kind != EXTENDED_SAMPLING) {
        event->kind = EVENT_KIND_COUNT;
        return true;
    }
    event->kind = kind == EXTENDED_RESIDENT ? EVENT_RESIDENT : EVENT_SAMPLING;
    return cursor_read_varint(payload, &event->size) || error_at(payload, "a heap record is cut short");
}

bool heap_describe_record(struct heap_decoder *decoder, struct cursor *cursor, GString *text)
{
    struct heap_record record;
    if (!read_record(decoder, cursor, &record))
        return false;
    g_string_append(text, meanings[record.meaning].name);
    if (record.is_event)
        g_string_append_printf(text, " address=0x%" PRIx64, record.address);
    else
        g_string_append_printf(text, "-site slot=%u", record.slot);
    if (meanings[record.meaning].kind != EVENT_FREE)
        g_string_append_printf(text, " size=%" PRIu64, record.site.size);
    g_string_append_printf(text, " stack=%" PRIu32, record.site.id);
    return true;
}

bool heap_describe_extended(uint64_t kind, struct cursor *payload, GString *text)
{
    struct event event = {0};
    if (!heap_decode_extended(kind, payload, &event))
        return false;
    if (event.kind == EVENT_KIND_COUNT)
        g_string_append_printf(text, "unknown kind=%" PRIu64, kind);
    else
        g_string_append_printf(text, "%s=%" PRIu64,
                               event.kind == EVENT_RESIDENT ? "resident bytes" : "sampling interval",
                               event.size);
    return true;
}

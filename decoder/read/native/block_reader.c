#include "decoder/read/native/block_reader.h"

#include <inttypes.h>

#include "decoder/read/heap/heap_decode.h"
#include "decoder/read/leaks/leak_decode.h"
#include "decoder/read/native/families.h"
#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/block_index.h"

enum { BATCH_STEPS = 1024 }; /* they stay in the first-level cache until they are used */

void block_reader_read_definitions(struct run_image *image)
{
    struct block_reader reader = {0};
    struct event ignored[LANE_BATCH];
    for (unsigned index = 0; index < image->definitions->len; index++) {
        block_reader_start(&reader, &image->image, block_at(image->definitions, index), NULL);
        while (!block_reader_is_done(&reader))
            block_reader_read(&reader, ignored, G_N_ELEMENTS(ignored));
    }
    block_reader_deinit(&reader);
}

static void fail(struct block_reader *reader, const char *fault, const char *detail)
{
    const struct block *block = reader->block;
    image_add_damage(run_image_of(reader->decoder.image),
                     "block %" PRIu64 " of buffer %" PRIu32 " at offset %" PRIu64 " %s%s; %s",
                     block->header.sequence, block->buffer,
                     storage_file_offset(block->storage, block->position), fault, detail,
                     block_loss_warning(block->header.channel));
    reader->decoder.cursor.next = reader->decoder.cursor.end;
    reader->has_failed = true;
}

void block_reader_start(struct block_reader *reader, struct image *image, const struct block *block,
                        struct block_load *load)
{
    struct run *run = run_image_of(image)->run;
    struct block_decoder *decoder = &reader->decoder;
    block_load_end(run, reader->load);
    reader->load = load ? load : block_load_begin(run, block, false);
    reader->block = block;
    reader->has_failed = reader->was_cut = false;
    if (!reader->error)
        reader->error = g_new0(struct error, 1);
    for (size_t index = 0; index < FAMILY_COUNT; index++) {
        size_t size = families[index]->block_state_size;
        if (decoder->families[index])
            memset(decoder->families[index], 0, size);
        else
            decoder->families[index] = g_malloc0(size);
    }
    decoder->image = image;
    decoder->channel = block->header.channel == CHANNEL_DEFINITIONS ? CHANNEL_DEFINITIONS : CHANNEL_EVENTS;
    decoder->thread = block->thread;
    decoder->ticks = block->header.start.ticks;
    const char *fault;
    const uint8_t *records = block_load_finish(reader->load, &fault);
    decoder->cursor = cursor_over(records, records ? block->record_bytes : 0, reader->error);
    if (!records)
        fail(reader, fault, "");
}

void block_reader_deinit(struct block_reader *reader)
{
    if (reader->load)
        block_load_end(run_image_of(reader->decoder.image)->run, reader->load);
    for (size_t index = 0; index < FAMILY_COUNT; index++)
        g_free(reader->decoder.families[index]);
    g_free(reader->error);
    g_free(reader->steps);
    *reader = (struct block_reader){0};
}

static bool decode_time(struct block_decoder *decoder)
{
    uint64_t step;
    if (!cursor_skip(&decoder->cursor, 1) || !cursor_read_varint(&decoder->cursor, &step))
        return error_at(&decoder->cursor, "a time record is cut short");
    decoder->ticks += step;
    BLOCK_DESCRIBE(decoder, "time +%" PRIu64 " ticks", step);
    return true;
}

static bool decode_extended(struct block_decoder *decoder)
{
    uint64_t kind;
    struct cursor fields;
    if (!cursor_skip(&decoder->cursor, 1) || !cursor_read_varint(&decoder->cursor, &kind) ||
        !cursor_read_counted(&decoder->cursor, &fields))
        return error_at(&decoder->cursor, "an extended record is cut short");
    const struct event *first = decoder->next;
    size_t size = cursor_left(&fields);
    for (size_t index = 0; index < FAMILY_COUNT; index++) {
        if (kind >= families[index]->first_extended && kind < families[index]->end_extended &&
            families[index]->decode_extended &&
            !families[index]->decode_extended(decoder, (unsigned)kind, &fields))
            return false;
    }
    if (decoder->description && decoder->description->len == 0 && decoder->next == first)
        BLOCK_DESCRIBE(decoder, "extended record of kind %" PRIu64 ", %zu bytes", kind, size);
    return true;
}

static bool decode_records(struct block_decoder *decoder)
{
    uint8_t tag = *decoder->cursor.next;
    if (tag == TAG_TIME)
        return decode_time(decoder);
    if (tag == TAG_EXTENDED)
        return decode_extended(decoder);
    bool is_event = decoder->channel == CHANNEL_EVENTS;
    const struct family *family = families[tag >= TAG_CALL_FIRST ? FAMILY_CALLS
                                           : is_event            ? FAMILY_HEAP
                                                                 : FAMILY_STACK];
    bool (*decode)(struct block_decoder *) = is_event ? family->decode_event : family->decode_definition;
    if (tag > TAG_TIME || !decode)
        return error_at(&decoder->cursor, "no record starts with the byte 0x%02x", tag);
    return decode(decoder);
}

/* Gives the events their owner and their time, and leaves out what a running process did after the cut. */
static size_t finish_events(struct block_reader *reader, struct event *events)
{
    struct block_decoder *decoder = &reader->decoder;
    const struct run_image *image = run_image_of(decoder->image);
    const struct timebase timebase = image->run->timebase;
    size_t count = (size_t)(decoder->next - events);
    for (; count > 0 && events[count - 1].time > image->cut_ticks; count--) {
        decoder->cursor.next = decoder->cursor.end;
        reader->was_cut = true;
    }
    uint32_t process = decoder->image->process, thread = decoder->thread;
    for (size_t index = 0; index < count; index++) {
        events[index].time = timebase_time(&timebase, events[index].time);
        events[index].process = process;
        events[index].thread = thread;
    }
    families_amend_events(decoder->image, events, count);
    return count;
}

static void decode_batch(struct block_reader *reader, struct event *events, size_t capacity)
{
    struct block_decoder *decoder = &reader->decoder;
    decoder->next = events;
    decoder->limit = events + capacity - (RECORD_MAX_EVENTS - 1);
    decoder->description = NULL;
    while (decoder->next < decoder->limit && !block_reader_is_done(reader)) {
        if (!decode_records(decoder))
            fail(reader, "has a bad record at its ", reader->error->message);
    }
}

/* Most events take the time of an earlier one, so times cannot tell on which side of a scan they are. The
 * scan knows how far each buffer was written, and the times are made to agree with that. */
static size_t read_beside_scan(struct block_reader *reader, const struct memory_scan *scan,
                               struct event *events, size_t capacity)
{
    struct cursor *cursor = &reader->decoder.cursor;
    const uint8_t *end = cursor->end, *moment = cursor->start + memory_scan_bytes_before(scan, reader->block);
    bool is_before = cursor->next < moment;
    cursor->end = is_before ? moment : end;
    decode_batch(reader, events, capacity);
    cursor->end = end;
    cursor->next = reader->has_failed ? end : cursor->next;
    size_t count = finish_events(reader, events);
    uint64_t time = leaks_scan_time(reader->decoder.image);
    for (struct event *event = events; event < events + count; event++)
        event->time = is_before ? MIN(event->time, time - 1) : MAX(event->time, time + 1);
    return count;
}

size_t block_reader_read(struct block_reader *reader, struct event *events, size_t capacity)
{
    const struct memory_scan *scan = leaks_scan_of(reader->decoder.image);
    if (scan && reader->decoder.channel == CHANNEL_EVENTS)
        return read_beside_scan(reader, scan, events, capacity);
    if (reader->yields_call_runs) {
        if (!reader->steps)
            reader->steps = g_new(struct call_step, BATCH_STEPS);
        reader->decoder.next_step = reader->steps;
        reader->decoder.steps_end = reader->steps + BATCH_STEPS;
    }
    decode_batch(reader, events, capacity);
    return finish_events(reader, events);
}

size_t block_reader_describe(struct block_reader *reader, struct event *events, GString *description)
{
    struct block_decoder *decoder = &reader->decoder;
    decoder->next = decoder->limit = events;
    decoder->description = g_string_truncate(description, 0);
    if (!decode_records(decoder))
        fail(reader, "has a bad record at its ", reader->error->message);
    size_t count = finish_events(reader, events);
    for (size_t index = 0; index < count; index++) {
        if (description->len > 0)
            g_string_append(description, "; ");
        event_describe(&events[index], description);
    }
    return count;
}

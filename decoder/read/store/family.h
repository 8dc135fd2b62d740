/* How the decoder of a record family plugs into the reader of blocks.
 *
 * Definition blocks are decoded once, while the recording is opened, in no order that can be relied on: a
 * record may name an id that a later block defines. Event blocks are decoded afterwards, any number of
 * times, so decoding them must change nothing but the block's state. A hook that fails has called error_at;
 * the rest of that block is then reported as lost. Any hook may be NULL. */
#ifndef DECODER_READ_STORE_FAMILY_H
#define DECODER_READ_STORE_FAMILY_H

#include "decoder/base/cursor.h"
#include "decoder/read/store/image.h"

enum { RECORD_MAX_EVENTS = 4 };

struct block_decoder {
    struct image *image;
    struct cursor cursor;
    uint8_t channel;
    uint32_t thread;              /* index into the recording's threads; NO_THREAD among definitions */
    uint64_t ticks;               /* the time so far; a record that holds a time adds to it */
    void *families[FAMILY_COUNT]; /* each family's own, block_state_size bytes, zeroed for each block */
    struct event *next, *limit;
    struct call_step *next_step, *steps_end; /* free space for runs of calls; NULL if none are wanted */
    GString *description;                    /* NULL unless dumping */
};

struct run;

struct family {
    size_t image_state_size, block_state_size;
    unsigned first_extended, end_extended; /* its range of extended records: see records.h */
    /* The cursor is at a first byte of this family. Each decodes one record, and may go on to the next for
     * as long as block_continues. */
    bool (*decode_definition)(struct block_decoder *decoder);
    bool (*decode_event)(struct block_decoder *decoder);
    /* An extended record in the family's range, of either channel. An unknown kind is no error. */
    bool (*decode_extended)(struct block_decoder *decoder, unsigned kind, struct cursor *fields);
    /* All definitions of the image have been seen. Skipped for an image that --pid leaves out. */
    void (*defined)(struct image *image);
    /* A batch of any family's events, with their times in nanoseconds, before the reader passes it on. */
    void (*amend_events)(struct image *image, struct event *events, size_t count);
    /* Adds the image's part to what recording_collect gathers for this kind. */
    void (*collect)(const struct image *image, void *collection);
    /* The same for what a ring has kept of the run's deleted processes. */
    void (*collect_deleted)(const struct run *run, void *collection);
    void (*close)(struct image *image); /* releases what the image's state points to */
};

/* Whether another record follows, with a first byte in this range, and its events would fit. */
static inline bool block_continues(const struct block_decoder *decoder, uint8_t first_tag, uint8_t last_tag)
{
    return decoder->next < decoder->limit && cursor_left(&decoder->cursor) > 0 &&
           (uint8_t)(*decoder->cursor.next - first_tag) <= last_tag - first_tag;
}

/* A new event at the decoder's ticks, for the caller to fill in; at most RECORD_MAX_EVENTS a record. Its
 * process, thread and time in nanoseconds are set later. A payload may point into the block. */
static inline struct event *block_emit(struct block_decoder *decoder, enum event_kind kind)
{
    struct event *event = decoder->next++;
    *event = (struct event){.time = decoder->ticks, .kind = (uint8_t)kind};
    return event;
}

/* The line that `dump` shows for a record. One that emits events needs none. */
#define BLOCK_DESCRIBE(decoder, ...)                                     \
    do {                                                                 \
        if ((decoder)->description)                                      \
            g_string_append_printf((decoder)->description, __VA_ARGS__); \
    } while (0)

#endif

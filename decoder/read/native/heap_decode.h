/* Reads recorder/format/heap_records.h: the heap records of one event block, as events. */
#ifndef DECODER_READ_NATIVE_HEAP_DECODE_H
#define DECODER_READ_NATIVE_HEAP_DECODE_H

#include "decoder/read/event.h"
#include "decoder/read/native/stack_decode.h"
#include "recorder/format/heap_records.h"

struct heap_site {
    uint64_t size;
    uint32_t stack; /* the recording's number */
    uint32_t id;    /* the image's */
    bool is_defined;
};

struct heap_decoder {
    const struct stack_decoder *stacks;
    uint64_t undefined_stacks; /* uses of a stack whose definition is lost; they get the empty stack */
    uint64_t events;
    uint64_t bases[2];
    uint64_t history[HEAP_HISTORY];
    struct heap_site sites[2][HEAP_SLOT_LIMIT];
};

/* At the start of each block. */
void heap_decoder_start(struct heap_decoder *decoder, const struct stack_decoder *stacks);

/* Reads records from the cursor, which stands before a tag, until the block ends, a tag of another family
 * comes, or `*count` reaches `capacity`. Each event goes to events[(*count)++], with the time, process and
 * thread of `model`. On damage it fails, and the events before it stand. */
bool heap_decode_records(struct heap_decoder *decoder, struct cursor *cursor, const struct event *model,
                         struct event *events, size_t capacity, size_t *count);

/* An extended record of the EXTENDED_HEAP family, into an event that has its time, process and thread.
 * A kind that is not known sets the event's kind to EVENT_KIND_COUNT. */
bool heap_decode_extended(uint64_t kind, struct cursor *payload, struct event *event);

/* Read one record as the two functions above do, and append one line that describes it. */
bool heap_describe_record(struct heap_decoder *decoder, struct cursor *cursor, GString *text);
bool heap_describe_extended(uint64_t kind, struct cursor *payload, GString *text);

#endif

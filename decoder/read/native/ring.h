/* Reads an image's ring (recorder/format/ring_records.h), and turns what it kept of the dropped events into
 * summary events. Everything here accepts an image that has no ring. */
#ifndef DECODER_READ_NATIVE_RING_H
#define DECODER_READ_NATIVE_RING_H

#include "decoder/read/native/checkpoint.h"
#include "decoder/read/native/run.h"

struct ring {
    struct storage storage;
    GArray *checkpoints;           /* struct chunk: all that were found */
    struct checkpoint *checkpoint; /* the oldest intact one; NULL if nothing has been dropped */
    GArray *events;                /* struct event: the summaries */
    GPtrArray *summaries;          /* what those point to */
};

/* The state of the ring's record family. */
struct ring_facts {
    uint64_t sampling_ticks, sampling_interval;
};

/* Appends the chunks of the ring's stream. False if a running image has overwritten what is needed. */
bool ring_open(struct run_image *image, GArray *chunks);
void ring_free(struct ring *ring);

struct covered_blocks ring_covered_blocks(const struct ring *ring, uint32_t buffer);

/* Makes the summary events, and sets the process's `events_from` and earlier peak. Needs the definitions. */
void ring_summarise(struct run_image *image);
void ring_append_events(const struct run_image *image, GArray *events);

/* Takes out the events that went into the summaries, and returns how many are left. */
size_t ring_drop_summarised(const struct run_image *image, struct event *events, size_t count);

void ring_inspect(const struct run_image *image, struct inspector *inspector);

#endif

/* Finds a ring's stream (recorder/format/ring_records.h) in its extents, and the checkpoint that it starts
 * with. Everything here accepts an image that has no ring. */
#ifndef DECODER_READ_STORE_RING_STREAM_H
#define DECODER_READ_STORE_RING_STREAM_H

#include "decoder/read/store/checkpoint.h"
#include "decoder/read/store/family.h"
#include "decoder/read/store/run.h"

struct ring {
    struct storage storage;
    struct storage kept;           /* the file, or a copy of its kept area */
    GArray *checkpoints;           /* struct chunk: all that were found */
    struct checkpoint *checkpoint; /* the oldest intact one; NULL if nothing has been dropped */
    GArray *events;                /* struct event: the summaries */
    GPtrArray *summaries;          /* what those point to */
};

/* The state of the ring's record family. */
struct ring_facts {
    uint64_t sampling_ticks, sampling_interval;
};

extern const struct family ring_family;

/* Appends the chunks of the ring's stream. False if a running image has overwritten what is needed. */
bool ring_open(struct run_image *image, GArray *chunks);
void ring_free(struct ring *ring);

struct covered_blocks ring_covered_blocks(const struct ring *ring, uint32_t buffer);

void ring_inspect(const struct run_image *image, struct inspector *inspector);

#endif

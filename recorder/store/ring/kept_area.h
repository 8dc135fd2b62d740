/* The part of the file where a ring keeps blocks beyond their turn (recorder/format/ring_records.h). A block
 * takes the place only of those that are worth less. Each step leaves the area readable, whenever the process
 * is killed. Hold the ring's lock. Errors are minus an errno. */
#ifndef RECORDER_STORE_RING_KEPT_AREA_H
#define RECORDER_STORE_RING_KEPT_AREA_H

#include <stddef.h>

#include "recorder/store/ring/spans.h"

/* A block's chunk, in the stream or in the area. */
struct placed_block {
    struct span_of_time time;
    uint32_t size;
    uint64_t position;
    double worth;
};

/* Reads a part of the chunk. */
typedef int kept_area_source(uint64_t position, void *data, size_t size);

/* With 0, there is no area. */
void kept_area_start(uint64_t size);
void kept_area_release(void);
uint64_t kept_area_size(void);

/* What the file will still grow by for it. Needs no lock. */
uint64_t kept_area_bytes_to_take(void);

/* Copies the block if a span wants it and there is a place for it. */
int kept_area_consider(struct placed_block block, kept_area_source *read);

/* The spans have changed meanwhile, so what is kept has to be judged again before any of it goes. */
void kept_area_age(void);

#endif

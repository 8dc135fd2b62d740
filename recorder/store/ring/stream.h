/* The ring's bytes in the file: extents, head and tail. Each step leaves whole chunks between the two, and a
 * checkpoint at the tail, whenever the process is killed. Hold the ring's lock. */
#ifndef RECORDER_STORE_RING_STREAM_H
#define RECORDER_STORE_RING_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "recorder/base/compiler.h"

extern INTERNAL uint64_t ring_limit; /* 0: there is no ring */

static inline bool ring_is_on(void)
{
    return unlikely(ring_limit != 0);
}

void stream_start(uint64_t limit);

/* Overwrites the oldest chunks if need be. False if the image has had to stop. */
bool stream_append(const void *chunk, size_t size);

/* Whether a checkpoint has to come before a block of this size. */
bool stream_needs_checkpoint(size_t block_size);

/* The file's size once the ring has the least that it needs. Needs no lock. */
uint64_t stream_planned_file_size(void);

uint64_t stream_head(void);
uint32_t stream_extent_count(void);

enum { RING_RESERVE_SHARE = 32 };

/* Whether the file may grow and still leave that share of the limit, which is kept for frames. Needs no lock.
 */
bool ring_has_free_bytes(void);

#endif

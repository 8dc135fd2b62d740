/* The spans of time whose blocks a ring tries to keep: the longest that have been offered, each of one
 * thread. Those with the same key are ranked together, so that no key crowds out another. Hold the ring's
 * lock. */
#ifndef RECORDER_STORE_RING_SPANS_H
#define RECORDER_STORE_RING_SPANS_H

#include <stdbool.h>
#include <stdint.h>

struct span_of_time {
    uint64_t start, end; /* ticks */
    uint32_t thread;
};

void spans_clear(void);

/* False if it is too short. Until spans_clear, so is every other of this key that is no longer. */
bool spans_offer(struct span_of_time span, uint32_t key);

/* One that has not ended, and may outlast its first block. It counts as ending now until it is closed. */
void spans_open(uint32_t thread, uint64_t start, uint32_t key);
void spans_close(uint32_t thread, uint64_t start);

/* What it is worth to keep a block of `size` bytes in an area of `area_size`: 0 if nothing. */
double spans_worth(struct span_of_time block, uint64_t size, uint64_t area_size, uint64_t now);

#endif

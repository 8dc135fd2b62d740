/* What the parts of the ring share. All but `live` and the flags belong to whoever holds the lock. */
#ifndef RECORDER_RING_STATE_H
#define RECORDER_RING_STATE_H

#include "recorder/os/os.h"
#include "recorder/ring/totals.h"

struct ring_state {
    /* Written by every heap event, so it has a cache line to itself. */
    struct {
        _Atomic int64_t bytes, peak_bytes;
        _Atomic uint64_t peak_ticks;
    } __attribute__((aligned(64))) live;

    _Atomic uint64_t next_point_ticks; /* an allocation after this adds a point to the history */
    _Atomic uint64_t sample_interval;
    _Atomic uint64_t resident_bytes;
    _Atomic uint32_t resets; /* of the control word: what the totals count from */
    _Atomic bool wants_sampling;

    struct os_lock lock;
    struct totals totals, scratch;
    struct ring_tally *tallies;
    int64_t live_blocks; /* as of the blocks that have been stored */
};

extern INTERNAL struct ring_state ring;

/* Block signals first. Also starts the totals anew if there has been a reset. */
bool ring_lock(void);
void ring_unlock(void);

/* Has the next allocation go over to sampling. */
void ring_ask_for_sampling(void);

#endif

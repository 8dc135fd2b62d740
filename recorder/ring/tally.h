/* What a buffer's open block will add to the ring's totals. Only the buffer's user writes it; it is made,
 * moved and emptied under the ring's lock, so that the history can read those of other threads. */
#ifndef RECORDER_RING_TALLY_H
#define RECORDER_RING_TALLY_H

#include "recorder/buffer/buffer.h"
#include "recorder/format/chunk_check.h"
#include "recorder/format/control_word.h"
#include "recorder/ring/totals.h"

struct ring_tally {
    struct totals totals;
    uint32_t resets;      /* of the control word: what it counts from */
    uint32_t full_count;  /* with this many entries the block is sealed early */
    int64_t block_change; /* of the number of live blocks that the ring remembers */
    struct ring_tally *next;
};

static inline uint32_t tally_resets_of(const struct buffer *buffer)
{
    return control_resets_of(guarded_value(buffer->control_seen));
}

static inline bool tally_has_room(const struct buffer *buffer, uint32_t entries)
{
    const struct ring_tally *tally = buffer->tally;
    return tally && totals_count(&tally->totals) + entries <= tally->totals.capacity &&
           tally->resets == tally_resets_of(buffer);
}

/* Makes tally_has_room true. False if there is no memory; the image has been stopped then. */
bool tally_provide(struct buffer *buffer, uint32_t entries);

/* Adds the tally to `totals`, unless that is NULL, and starts it anew. Calls that are open at `ticks` count
 * up to then, and stay in it. Hold the lock. False if there is no memory. */
bool tally_hand_over(struct ring_tally *tally, struct totals *totals, uint64_t ticks);

#endif

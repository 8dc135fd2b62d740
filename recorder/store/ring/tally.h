/* What a buffer's open block will add to a kind's summary. Only the buffer's user writes it. It is made,
 * moved and emptied under the ring's lock, so that the kind can read those of other threads. */
#ifndef RECORDER_STORE_RING_TALLY_H
#define RECORDER_STORE_RING_TALLY_H

#include "recorder/store/ring/totals.h"

struct tally {
    struct totals totals;
    uint32_t resets;     /* of the control word: what it counts from */
    uint32_t full_count; /* with this many entries the block is to be sealed early */
    struct tally *next;
};

/* Uses no vector register. `tally` may be NULL. */
static inline bool tally_can_take(const struct tally *tally, uint32_t entries, uint32_t resets)
{
    return tally && totals_count(&tally->totals) + entries <= tally->totals.capacity &&
           tally->resets == resets;
}

static inline bool tally_is_full(const struct tally *tally)
{
    return totals_count(&tally->totals) >= tally->full_count;
}

/* Makes tally_can_take true. A new tally is put on `list` unless that is NULL. False if there is no memory;
 * the image has been stopped then. */
bool tally_provide(struct tally **tally, struct tally **list, uint32_t entries, uint32_t resets);

/* Empties it for the next block, into which the kind will carry `carried` entries. Hold the lock. */
void tally_restart(struct tally *tally, uint32_t carried);

#endif

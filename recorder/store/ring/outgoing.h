/* The blocks of the stream that have yet to be offered to the kept area, oldest first. Without an area these
 * do nothing. Hold the ring's lock. */
#ifndef RECORDER_STORE_RING_OUTGOING_H
#define RECORDER_STORE_RING_OUTGOING_H

#include "recorder/store/ring/kept_area.h"

void outgoing_start(void);
void outgoing_release(void);

/* False if there is no memory. */
bool outgoing_add(struct placed_block block);

/* Offers those that start before this position. Returns 0, or minus an errno. */
int outgoing_offer_before(uint64_t position, kept_area_source *read);

#endif

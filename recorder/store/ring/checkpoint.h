/* Writes the totals of all stored blocks into the stream. Hold the ring's lock. */
#ifndef RECORDER_STORE_RING_CHECKPOINT_H
#define RECORDER_STORE_RING_CHECKPOINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void checkpoint_start(void);
void checkpoint_release(void);

/* Notes that a block is in the totals. False if there is no memory. */
bool checkpoint_cover_block(uint32_t buffer_number, uint64_t sequence);

/* False if the image has had to stop. */
bool checkpoint_write(uint32_t resets);

/* Roughly what the totals would take in one now. Needs no lock. */
uint64_t checkpoint_expected_size(void);
uint64_t checkpoint_entry_size(void); /* never falls */

#endif

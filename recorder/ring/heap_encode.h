/* Writes the `heap` of a checkpoint or a point (recorder/format/ring_records.h). */
#ifndef RECORDER_RING_HEAP_ENCODE_H
#define RECORDER_RING_HEAP_ENCODE_H

#include "recorder/ring/totals.h"

enum { HEAP_ENCODE_MAX_SIZE = 1 + 5 + AMOUNT_COUNT * 9 };

/* One stack. Writes nothing if all its amounts are zero. Returns the end. */
uint8_t *heap_encode_stack(uint8_t *next, const struct totals_entry *entry);

#endif

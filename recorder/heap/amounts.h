/* Writes the `heap` of a checkpoint or a point (recorder/format/ring_records.h). */
#ifndef RECORDER_HEAP_AMOUNTS_H
#define RECORDER_HEAP_AMOUNTS_H

#include "recorder/format/ring_records.h"
#include "recorder/store/ring/totals.h"

/* An entry's key is a stack's id, with this for a pool's blocks. Its estimates go by enum ring_amount. */
#define AMOUNTS_POOL (UINT64_C(1) << 33)
_Static_assert((int)AMOUNT_COUNT <= TOTALS_SUMS, "an entry holds every amount");

enum { AMOUNTS_MAX_SIZE = 1 + 5 + AMOUNT_COUNT * 9 };

/* One stack. Writes nothing if all its amounts are zero. Returns the end. */
uint8_t *amounts_encode(uint8_t *next, const struct totals_entry *entry);

/* False if there is no memory. */
bool amounts_add(struct totals *totals, const struct totals_entry *part);

#endif

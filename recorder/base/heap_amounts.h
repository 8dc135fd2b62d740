/* Adds blocks to a stack's amounts in a checkpoint. A reader goes on from the writer's sums in the same way.
 */
#ifndef RECORDER_BASE_HEAP_AMOUNTS_H
#define RECORDER_BASE_HEAP_AMOUNTS_H

#include <stdbool.h>

#include "recorder/format/ring_records.h"

/* Adds a block to the live amounts, or with a sign of -1 takes it out. */
static inline void amounts_add_live(double *amounts, double sign, uint64_t size, double weight)
{
    double bytes = sign * (double)size * weight;
    amounts[AMOUNT_LIVE_BLOCKS] += sign * weight;
    amounts[AMOUNT_LIVE_BYTES] += bytes;
    amounts[AMOUNT_LIVE_BYTES_VARIANCE] += bytes * (double)size * (weight - 1);
}

static inline void amounts_add_allocation(double *amounts, uint64_t size, double weight, bool is_reallocation)
{
    double bytes = (double)size * weight;
    amounts[AMOUNT_ALLOCATIONS] += weight;
    amounts[AMOUNT_REALLOCATIONS] += is_reallocation ? weight : 0;
    amounts[AMOUNT_BYTES] += bytes;
    amounts[AMOUNT_BYTES_VARIANCE] += bytes * (double)size * (weight - 1);
    amounts_add_live(amounts, 1, size, weight);
}

#endif

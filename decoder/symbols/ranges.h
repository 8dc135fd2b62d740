/* Which numbered thing an address belongs to. */
#ifndef DECODER_SYMBOLS_RANGES_H
#define DECODER_SYMBOLS_RANGES_H

#include <glib.h>
#include <stdint.h>

#define NO_INDEX UINT32_MAX

struct range {
    uint64_t start, end;
    uint32_t owner;
    uint32_t rank; /* where ranges overlap, the highest rank wins, then the lowest owner */
};

GArray *ranges_new(void);
void ranges_add(GArray *ranges, struct range range);

/* Replaces the ranges by sorted ones that do not overlap, ready for ranges_owner. */
void ranges_flatten(GArray *ranges);

uint32_t ranges_owner(const GArray *ranges, uint64_t address);

/* How many elements of a sorted array, each of which starts with a 64-bit address, are at or before it. */
size_t addresses_up_to(const GArray *sorted, uint64_t address);

#endif

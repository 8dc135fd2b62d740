/* Turns a layout and its counters into functions and blocks with their counts. */
#ifndef DECODER_READ_COVERAGE_LAYOUT_DECODE_H
#define DECODER_READ_COVERAGE_LAYOUT_DECODE_H

#include "decoder/base/cursor.h"
#include "decoder/read/coverage/module_counts.h"

/* The layout that those bytes store, or NULL if they are damaged. */
GBytes *layout_unpack(GBytes *stored);

/* Appends the functions and blocks of a layout to empty arrays. */
bool layout_decode(struct cursor *layout, const uint64_t *counters, size_t counter_count,
                   struct module_counts *counts);

#endif

/* The live mappings of one address space. Unlike a block, a mapping can be given back in parts. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_RANGES_H
#define DECODER_ANALYSIS_HEAP_HEAP_RANGES_H

#include <glib.h>

#include "decoder/analysis/heap/heap_blocks.h"

/* All zero is an empty set. */
struct heap_ranges {
    GTree *tree; /* struct heap_block *, by address */
    uint64_t bytes;
};

/* `change` is what happened to the number of ranges: -1 for a whole one, 0 for an end, 1 for a middle. */
typedef void heap_range_handler(void *context, const struct heap_block *part, int change);

void heap_ranges_deinit(struct heap_ranges *ranges);

/* Its addresses must be free. */
void heap_ranges_add(struct heap_ranges *ranges, const struct heap_block *range);

void heap_ranges_visit(const struct heap_ranges *ranges, heap_block_visitor *visit, void *context);

/* Removes whatever lies in these addresses, and hands each part to `handler`. */
void heap_ranges_cut(struct heap_ranges *ranges, uint64_t address, uint64_t size, heap_range_handler *handler,
                     void *context);

#endif

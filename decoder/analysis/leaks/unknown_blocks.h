/* Allows for blocks that the recording does not know: it was sampled or paused, or began late.
 *
 * They lie in the gaps between known blocks. Each gap is cut into pieces where pointers lead into it, and the
 * pieces stand in for blocks, so that a path from a root can cross them. Where a block really ends is not
 * known, so a gap with one piece that is held counts as held throughout. */
#ifndef DECODER_ANALYSIS_LEAKS_UNKNOWN_BLOCKS_H
#define DECODER_ANALYSIS_LEAKS_UNKNOWN_BLOCKS_H

#include "decoder/analysis/leaks/block_set.h"
#include "decoder/analysis/leaks/scanned_memory.h"

/* The set is indexed before and after. */
void unknown_blocks_add(struct block_set *set, const struct scanned_memory *memory);

#endif

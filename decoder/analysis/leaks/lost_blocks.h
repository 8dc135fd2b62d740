/* Judges the process's own blocks that are not held. One is indirect if a block outside its own cycle points
 * to it, and else lost. */
#ifndef DECODER_ANALYSIS_LEAKS_LOST_BLOCKS_H
#define DECODER_ANALYSIS_LEAKS_LOST_BLOCKS_H

#include "decoder/analysis/leaks/block_graph.h"
#include "decoder/analysis/leaks/verdicts.h"

void lost_blocks_find(const struct block_graph *graph, struct verdicts *verdicts);

#endif

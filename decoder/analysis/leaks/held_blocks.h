/* Finds the blocks that roots lead to, and a shortest path to each.
 *
 * A path names the stacks that allocated the blocks on it, not the blocks, and never has a stack twice. So
 * all the nodes of a list or tree share one path, and there are few. */
#ifndef DECODER_ANALYSIS_LEAKS_HELD_BLOCKS_H
#define DECODER_ANALYSIS_LEAKS_HELD_BLOCKS_H

#include "decoder/analysis/leaks/block_graph.h"
#include "decoder/analysis/leaks/verdicts.h"

enum { PATH_MAX_DEPTH = 16 }; /* of a longer path, the start and the last block are kept */

struct holder_path {
    uint32_t parent; /* NO_INDEX: a root points to this block */
    uint32_t block;  /* the first that took this path */
    uint8_t depth;
    bool skips_blocks; /* between its parent and itself */
    uint32_t root;     /* in the graph's, with the offset of the first pointer that led this way */
    uint64_t offset;
};

/* Marks them BLOCK_HELD, may add roots, and returns the struct holder_path that their details number. */
GArray *held_blocks_find(struct block_graph *graph, struct verdicts *verdicts, bool has_unknown_blocks);

#endif

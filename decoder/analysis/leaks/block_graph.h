/* Who points to whom: the edges between blocks, and the pointers to them from roots. */
#ifndef DECODER_ANALYSIS_LEAKS_BLOCK_GRAPH_H
#define DECODER_ANALYSIS_LEAKS_BLOCK_GRAPH_H

#include "decoder/analysis/leaks/block_set.h"
#include "decoder/analysis/leaks/leak_root.h"
#include "decoder/analysis/leaks/scanned_memory.h"
#include "decoder/symbols/symbols.h"

struct root_edge {
    uint32_t root, block;
    uint64_t offset; /* in a variable: of this pointer from its first */
};

struct block_graph {
    /* The caller sets these six. */
    const struct block_set *set;
    const struct scanned_memory *memory;
    const struct interned *interned;
    struct symbols *symbols;
    bool libc_holds_unknown_blocks; /* else its pointers to unknown pieces are taken for its free lists */
    bool may_have_collector;        /* whose list is no owner: see list_heads.h */

    uint32_t *first_edges; /* for each block and one more */
    uint32_t *edges;       /* blocks, or NO_BLOCK. One that lies in another has an edge to that. */
    GArray *roots;         /* struct leak_root: a variable is one, however many pointers it has */
    GArray *root_edges[ROOT_KIND_COUNT];
    /* The collector's links hold blocks too, but a path takes them last. */
    uint8_t *is_link;   /* for each edge; NULL with no collector */
    GArray *root_links; /* struct root_edge */
};

void block_graph_build(struct block_graph *graph);
void block_graph_deinit(struct block_graph *graph);

/* A block's edges end where the next one's begin. */
static inline const uint32_t *block_graph_edges(const struct block_graph *graph, uint32_t block)
{
    return graph->edges + graph->first_edges[block];
}

#endif

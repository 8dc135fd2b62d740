/* The blocks of one layout and the edges between them, with how often each was passed. */
#ifndef DECODER_READ_COVERAGE_FLOW_GRAPH_H
#define DECODER_READ_COVERAGE_FLOW_GRAPH_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "recorder/format/coverage_records.h"

#define FLOW_NOWHERE UINT32_MAX

struct flow_edge {
    uint64_t count; /* only of a condition's or a table's */
    uint32_t to;    /* a node, or FLOW_NOWHERE if it leaves the function */
    bool has_counter;
};

struct flow_node {
    uint64_t address;
    uint64_t count;
    uint64_t function; /* the entry of the function that it belongs to */
    uint64_t callee;   /* in the same module; 0 if the layout does not say */
    uint32_t size;
    uint32_t first_edge, edge_count;
    uint8_t way, shape; /* enum flow_way, enum flow_shape */
    uint8_t role;       /* enum callee_role, of a callee in another module */
    bool ends_in_call : 1, is_landing : 1;
    bool is_optimised : 1; /* as the rewriter saw it; it then has no edges */
    bool adds_edges_in : 1, adds_edges_out : 1;
};

struct flow_graph {
    GArray *nodes; /* struct flow_node, by address */
    GArray *edges; /* struct flow_edge, in the order of their nodes */
};

struct flow_graph *flow_graph_new(void);
struct flow_graph *flow_graph_ref(struct flow_graph *graph);
void flow_graph_unref(void *graph);

/* From the counters to the counts that are sums of them. False if the graph contradicts itself. */
bool flow_graph_add_up(struct flow_graph *graph);

/* Takes the counts from the edges of every node that is not among `blocks`, of struct counted_block. */
void flow_graph_keep_only(struct flow_graph *graph, const GArray *blocks);

static inline struct flow_node *flow_node_at(const struct flow_graph *graph, uint32_t index)
{
    return &g_array_index(graph->nodes, struct flow_node, index);
}

static inline struct flow_edge *flow_edge_of(const struct flow_graph *graph, const struct flow_node *node,
                                             uint32_t index)
{
    return &g_array_index(graph->edges, struct flow_edge, node->first_edge + index);
}

static inline bool flow_node_chooses(const struct flow_node *node)
{
    return node->way == WAY_CONDITION || node->way == WAY_TABLE;
}

#endif

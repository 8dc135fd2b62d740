/* Builds a profile's tree and edges from the calls that a walk finds. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_TREE_H
#define DECODER_ANALYSIS_CALLS_CALL_TREE_H

#include "decoder/analysis/calls/call_profile.h"

enum { CALL_TREE_MAX_NODES = 1 << 22, CALL_TREE_MAX_DEPTH = 512 };

struct call_tree {
    GArray *nodes, *edges; /* the profile's */
    struct number_map node_numbers, edge_numbers;
    bool is_full;
};

void call_tree_init(struct call_tree *tree, GArray *nodes, GArray *edges, bool with_nodes);

/* Links the nodes and fills in their total times. */
void call_tree_finish(struct call_tree *tree);

/* Once the tree is full, a new path starts again at the root, so that every total stays right. */
uint32_t call_tree_node(struct call_tree *tree, uint32_t parent, uint32_t function);

uint32_t call_tree_edge(struct call_tree *tree, uint32_t caller, uint32_t callee);

static inline struct call_figures *call_tree_figures(const struct call_tree *tree, uint32_t node)
{
    return &g_array_index(tree->nodes, struct call_node, node).figures;
}

#endif

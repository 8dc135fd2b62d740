/* What one call did: its callees added up by path, with their waits and allocations. Direct recursion is
 * folded. Its size is bounded, whatever the call does. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_SUBTREE_H
#define DECODER_ANALYSIS_CALLS_CALL_SUBTREE_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/calls/call_values.h"
#include "decoder/analysis/calls/wait_walk.h"

enum { SUBTREE_MAX_NODES = 1 << 15, SUBTREE_MAX_DEPTH = 256 };

/* A callee, or its parent's waits of one kind. Node 0 is the call, and a parent comes before its children. */
struct subtree_node {
    uint32_t parent, first_child, next_sibling; /* 0: none */
    uint32_t function;                          /* CALL_NO_FUNCTION for waits */
    struct call_figures figures;                /* allocations include those of its callees */
    uint64_t longest_ns;
    uint64_t imposed_ns;        /* of its total time: see wait_is_imposed */
    struct call_values *values; /* of the longest call */
    struct call_wait *wait;     /* the longest wait; NULL for a callee */
};

struct call_subtree {
    GArray *nodes;
    uint32_t *open; /* the node of each open call */
    size_t depth, capacity;
    bool is_cut; /* some callees had no room, and count as their callers' own time */
};

void call_subtree_init(struct call_subtree *tree);
void call_subtree_deinit(struct call_subtree *tree);

/* Empties it for a call of this function, which is then entered like any other. */
void call_subtree_reset(struct call_subtree *tree, uint32_t function);

void call_subtree_enter(struct call_subtree *tree, uint32_t function, bool is_new_call);
void call_subtree_leave(struct call_subtree *tree, uint64_t ns, const struct call_values *values);
void call_subtree_allocate(struct call_subtree *tree, uint64_t allocations, uint64_t bytes);

/* `level` is that of an open call; the outermost has 0. */
void call_subtree_wait(struct call_subtree *tree, size_t level, const struct call_wait *wait);

/* Once, when the call is over: works out self times and sums. */
void call_subtree_finish(struct call_subtree *tree);

/* The child of `parent` that stands for the same as a node of another tree, or 0. */
uint32_t call_subtree_find(const struct call_subtree *tree, uint32_t parent, const struct subtree_node *like);

static inline struct subtree_node *call_subtree_node(const struct call_subtree *tree, uint32_t index)
{
    return &g_array_index(tree->nodes, struct subtree_node, index);
}

#endif

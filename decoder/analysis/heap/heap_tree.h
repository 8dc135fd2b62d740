/* A profile as a tree of calls. Branches under a hundredth of the whole are left out, and its depth
 * is bounded: from main inward, what lies deeper is shown by its allocating line; outward, it ends there. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_TREE_H
#define DECODER_ANALYSIS_HEAP_HEAP_TREE_H

#include "decoder/analysis/heap/heap_rows.h"

enum { HEAP_TREE_MAX_DEPTH = 512 };

struct heap_branch {
    const struct frame *frame;
    uint32_t depth; /* from 0 */
    bool is_only_child;
    double weight;
};

struct heap_tree {
    enum heap_sort sort;
    bool is_bottom_up; /* from the lines that allocate out to their callers; else from main inward */
    double total;
    GArray *branches; /* struct heap_branch: each before its children, the heaviest first */
};

/* Uses the rows' profile, folding and sort. */
void heap_tree_init(struct heap_tree *tree, const struct heap_rows *rows, bool is_bottom_up);
void heap_tree_deinit(struct heap_tree *tree);

#endif

/* Weighted stacks merged into a tree of bounded size. The heaviest branches are kept; the rest of each
 * node's children become one, so that totals stay exact. A node is a line: the page joins those of a
 * function, and so knows which of them weighs most in any measure and range. */
#ifndef DECODER_REPORT_HTML_FLAME_TREE_H
#define DECODER_REPORT_HTML_FLAME_TREE_H

#include "decoder/report/html/page_data.h"

enum {
    FLAME_MAX_WEIGHTS = 8,
    FLAME_END_FRAMES = 200, /* what is kept at each end of a deep stack */
};

struct flame_stack {
    size_t first; /* its frames' index in `paths`, innermost first */
    uint32_t length;
    uint32_t folded; /* innermost frames that an inverted tree skips */
    double weights[FLAME_MAX_WEIGHTS];
};

struct flame_stacks {
    GArray *items; /* struct flame_stack */
    GArray *paths; /* uint32_t: indexes of page frames */
    size_t weight_count;
    size_t shortened; /* stacks too deep to keep whole */
};

struct flame_node {
    uint32_t parent;
    uint32_t frame;
};

struct flame_tree {
    GArray *nodes;  /* struct flame_node; the root is first, and parents come before their children */
    uint32_t *ends; /* for each stack, the node where it ends */
    size_t pruned;  /* stacks that do not end at their own last frame */
};

void flame_stacks_init(struct flame_stacks *stacks, size_t weight_count);
void flame_stacks_deinit(struct flame_stacks *stacks);

/* Append a stack's frames to `paths`, then end it. Its weights are returned as zeros, to be filled in. */
double *flame_stacks_end(struct flame_stacks *stacks, uint32_t folded);

void flame_tree_init(struct flame_tree *tree, const struct flame_stacks *stacks, const struct page *page,
                     bool inverted);
void flame_tree_deinit(struct flame_tree *tree);

/* The fields `parents`, `frames` and `weights`, inside an open object, and a note on what was pruned. */
void flame_tree_write(struct page *page, const struct flame_tree *tree, const struct flame_stacks *stacks,
                      const char *title);

#endif

/* A walk that builds the subtree of every call of some functions, and hands it over when the call is done.
 * A call inside another of the same function is part of that one. Memory follows the open calls alone. */
#ifndef DECODER_ANALYSIS_CALLS_WATCHED_CALLS_H
#define DECODER_ANALYSIS_CALLS_WATCHED_CALLS_H

#include "decoder/analysis/calls/call_subtree.h"

/* The first member of its user's own structure. */
struct call_watcher {
    struct call_functions *functions;
    const bool *is_watched; /* for each of the first `known_count` functions */
    size_t known_count;
    /* For each call that was entered in the window. `tree` is not finished; it may be swapped for another. */
    void (*take)(struct call_watcher *watcher, const struct open_call *call, enum call_ending ending,
                 struct call_subtree *tree);
    bool saw_recursion;
};

void watched_calls_walk(struct recording *recording, const struct call_window *window,
                        struct call_watcher *watcher);

#endif

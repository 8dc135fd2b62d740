/* Who calls whom: the tree of a profile made `with_tree`, and the callers in one made `with_edges`. */
#ifndef DECODER_REPORT_CALLS_CALLS_TREE_H
#define DECODER_REPORT_CALLS_CALLS_TREE_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/base/json.h"

/* 0 is no limit. Of more than `max_rows` paths, those with the most total time are kept. */
struct tree_limits {
    uint64_t min_ns;
    size_t max_depth, max_rows;
};

void calls_print_tree(const struct call_profile *profile, const struct tree_limits *limits);
void calls_json_tree(struct json *json, const struct call_profile *profile, const struct tree_limits *limits);

/* `callees` holds indexes of functions, as uint32_t. */
void calls_print_callers(const struct call_profile *profile, const GArray *callees, size_t limit);
void calls_json_callers(struct json *json, const struct call_profile *profile, const GArray *callees,
                        size_t limit);

#endif

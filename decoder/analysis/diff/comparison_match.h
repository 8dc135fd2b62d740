/* Pairs the items of two profiles: first the functions, then the lines within each. */
#ifndef DECODER_ANALYSIS_DIFF_COMPARISON_MATCH_H
#define DECODER_ANALYSIS_DIFF_COMPARISON_MATCH_H

#include "decoder/analysis/diff/comparison.h"

/* How alike two items in one function are: above 0 if they may be the same. */
typedef unsigned item_likeness(const void *context, const struct compared_item *old,
                               const struct compared_item *new);

/* Reorders the items and fills the rows. Lines keep their order: of all pairings that do, the one with
 * most likeness is taken. */
void comparison_match(struct comparison *comparison, item_likeness *likeness, const void *context);

#endif

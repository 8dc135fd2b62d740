/* Pairs the places of two profiles: first the functions, then the lines within each. */
#ifndef DECODER_ANALYSIS_DIFF_COMPARISON_MATCH_H
#define DECODER_ANALYSIS_DIFF_COMPARISON_MATCH_H

#include "decoder/analysis/diff/comparison.h"

/* How alike two places in one function are: above 0 if they may be the same. */
typedef unsigned place_likeness(const void *context, const struct compared_place *old,
                                const struct compared_place *new);

/* Reorders the places and fills the rows. Lines keep their order: of all pairings that do, the one with
 * most likeness is taken. */
void comparison_match(struct comparison *comparison, place_likeness *likeness, const void *context);

#endif

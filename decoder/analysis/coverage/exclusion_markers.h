/* The comments by which a source leaves lines or branches out of coverage, as lcov and gcovr know them. */
#ifndef DECODER_ANALYSIS_COVERAGE_EXCLUSION_MARKERS_H
#define DECODER_ANALYSIS_COVERAGE_EXCLUSION_MARKERS_H

#include "decoder/analysis/coverage/coverage_profile.h"

/* Before the totals are added up. A marker without its partner leaves nothing out, and the problems hear of
 * it. */
void exclusion_markers_apply(struct coverage_profile *profile, struct problems *problems);

#endif

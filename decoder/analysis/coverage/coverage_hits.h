/* A profile of `--record hits` says whether code ran, and not how often. */
#ifndef DECODER_ANALYSIS_COVERAGE_COVERAGE_HITS_H
#define DECODER_ANALYSIS_COVERAGE_COVERAGE_HITS_H

#include "decoder/analysis/coverage/coverage_profile.h"

/* Makes every count 0 or 1, and drops the branches: sums over copies of a line, or counters that served for
 * some processes, would pass for counts. */
void coverage_reduce_to_hits(struct coverage_profile *profile, struct problems *problems);

#endif

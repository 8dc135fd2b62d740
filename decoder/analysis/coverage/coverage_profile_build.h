/* Makes a coverage profile from the counts of native blocks and of scripts' lines. */
#ifndef DECODER_ANALYSIS_COVERAGE_COVERAGE_PROFILE_BUILD_H
#define DECODER_ANALYSIS_COVERAGE_COVERAGE_PROFILE_BUILD_H

#include "decoder/analysis/coverage/coverage_profile.h"

/* Needs no pass over the events. `options` may be NULL. Names last as long as `symbols` and `recording`. */
struct coverage_profile *coverage_profile_build(struct recording *recording, struct symbols *symbols,
                                                const struct coverage_options *options);

#endif

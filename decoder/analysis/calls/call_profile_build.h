/* Makes a profile of calls by observing a walk of the recording. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_PROFILE_BUILD_H
#define DECODER_ANALYSIS_CALLS_CALL_PROFILE_BUILD_H

#include "decoder/analysis/calls/call_profile.h"

/* Streams the recording. What the figures lack is added to its problems. */
struct call_profile *call_profile_build(struct recording *recording, struct symbols *symbols,
                                        const struct call_options *options);

#endif

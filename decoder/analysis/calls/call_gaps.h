/* What a profile of calls lacks because some code was not rewritten. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_GAPS_H
#define DECODER_ANALYSIS_CALLS_CALL_GAPS_H

#include "decoder/analysis/calls/call_profile.h"

/* Fills the profile's `unmeasured` and adds notes to the recording's problems. `is_whole` says that the
 * profile was not narrowed by time or thread. */
void call_gaps_find(struct call_profile *profile, bool is_whole);

#endif

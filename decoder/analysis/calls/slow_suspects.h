/* The functions whose slowest calls are worth a look, for a view that cannot ask the user. */
#ifndef DECODER_ANALYSIS_CALLS_SLOW_SUSPECTS_H
#define DECODER_ANALYSIS_CALLS_SLOW_SUSPECTS_H

#include "decoder/analysis/calls/call_profile.h"

/* const char *: at most `limit` names. First comes `lead`, if it is not NULL and was called; then the
 * requests (see call_outlier.h); then the program's own functions with the longest call above their median.
 * The caller unrefs the array. */
GPtrArray *slow_suspects(const struct call_profile *profile, const char *lead, size_t limit);

#endif

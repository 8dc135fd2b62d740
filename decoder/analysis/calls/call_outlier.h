/* The function with the worst calls far above its median, for `report` to lead with.
 *
 * It is none that holds an idle loop's wait, nor one that is called only at the start of the run. Its
 * first call by each path in each thread is taken for start-up, and imposed waits do not count. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_OUTLIER_H
#define DECODER_ANALYSIS_CALLS_CALL_OUTLIER_H

#include "decoder/analysis/calls/call_profile.h"

struct call_outlier {
    const struct call_function *function; /* NULL if there is none */
    uint64_t median_ns;                   /* or the min-time that it is below */
    uint64_t slow_calls, lost_ns;         /* the time above the median */
    uint64_t slowest_ns;
};

/* The profile is of the whole recording. Its idle library calls are marked on the way. */
struct call_outlier call_outlier_find(struct call_profile *profile);

/* Whether --arguments or --keep-slowest named it, which is what users do with what they think of as a
 * request. */
bool call_function_is_request(const struct call_profile *profile, const struct frame *function);

#endif

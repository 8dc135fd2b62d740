/* The two measures of "through the run". By work, counted in allocations, a leak is a straight line however
 * the load varies, and a run of any length has a shape. By time, one sees what a timer leaks. */
#ifndef DECODER_ANALYSIS_HEAP_GROWTH_CLOCK_H
#define DECODER_ANALYSIS_HEAP_GROWTH_CLOCK_H

#include "decoder/analysis/heap/heap_profile.h"

enum growth_measure { GROWTH_BY_WORK, GROWTH_BY_TIME, GROWTH_MEASURE_COUNT };

/* The end of a slice. Its counts are from the start of the run. */
struct growth_point {
    uint32_t slice;
    double position; /* rising to 1 */
    uint64_t time;
    double allocations, frees, stacks;
};

struct growth_clock {
    const struct heap_timeline *timeline;
    uint32_t count; /* 0 if this measure cannot show the run's shape */
    struct growth_point points[HEAP_MAX_SLICES];
};

void growth_clock_init(struct growth_clock *clock, const struct heap_profile *profile,
                       enum growth_measure measure);

/* The first point at or after `position`, or the last. */
const struct growth_point *growth_clock_at(const struct growth_clock *clock, double position);

#endif

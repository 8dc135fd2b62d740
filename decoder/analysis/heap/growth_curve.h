/* The shape of one series of live bytes. It is judged by its floor, the bytes that are never given back from
 * each point on, so that buffers that come and go leave no mark. */
#ifndef DECODER_ANALYSIS_HEAP_GROWTH_CURVE_H
#define DECODER_ANALYSIS_HEAP_GROWTH_CURVE_H

#include "decoder/analysis/heap/growth_axis.h"

enum curve_shape {
    CURVE_OTHER,
    CURVE_RISING,   /* to the end, without slowing much */
    CURVE_DOUBLING, /* at doubling intervals, and the next step is not overdue */
    CURVE_LEVELLED, /* it rose gradually, then stopped or slowed */
};

struct curve_verdict {
    enum curve_shape shape;
    double start, end; /* positions between which it rose */
    double gain;       /* bytes */
    double pace;       /* recent bytes for the whole length of the axis */
};

/* `series` has a value for each slice of the axis's timeline. `block_size` is its usual step. */
struct curve_verdict growth_curve_judge(const struct growth_axis *axis, const double *series,
                                        double block_size);

#endif

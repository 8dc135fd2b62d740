/* The shape of one series of live bytes. It is judged by its floor, the bytes that are never given back from
 * each point on, so that buffers that come and go leave no mark:
 *
 *     live   3 9 4 8 5 9 6 7
 *     floor  3 4 4 5 5 6 6 7     the last step is not believed: the series has fallen from higher before
 */
#ifndef DECODER_ANALYSIS_HEAP_GROWTH_CURVE_H
#define DECODER_ANALYSIS_HEAP_GROWTH_CURVE_H

#include "decoder/analysis/heap/growth_clock.h"

/* The last share of a run that has ended may be its way out, not its work. */
#define GROWTH_CLEAN_UP_LENGTH 0.05

enum curve_shape {
    CURVE_OTHER,
    CURVE_RISING,   /* to the end, without slowing down */
    CURVE_DOUBLING, /* at doubling intervals, and the next step is not overdue */
    CURVE_LEVELLED, /* it rose gradually, then stopped or slowed */
};

struct curve_verdict {
    enum curve_shape shape;
    const struct growth_point *from, *to; /* between which it rose; NULL for CURVE_OTHER */
    double gain;                          /* bytes */
};

/* `lows` has the least bytes of each slice of the clock's timeline. Where the program `has_ended`, what it
 * freed in its last moments is taken for its clean-up. */
struct curve_verdict growth_curve_judge(const struct growth_clock *clock, const double *lows, bool has_ended);

#endif

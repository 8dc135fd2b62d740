/* Turns ticks into nanoseconds since a run's start. All of a run's processes share one rate, so events keep
 * the order that the processor's counter gave them. */
#ifndef DECODER_READ_STORE_TIMEBASE_H
#define DECODER_READ_STORE_TIMEBASE_H

#include "recorder/format/file.h"

enum { TIMEBASE_SHIFT = 40 };

/* Nine years. Later times are taken as this, so that sums of times cannot overflow. */
#define TIME_LIMIT_NS (UINT64_C(1) << 58)

/* All zero before the first anchor. */
struct timebase {
    struct clock_anchor start;
    uint64_t rate; /* nanoseconds a tick, shifted left */
    uint64_t rate_span_ns;
};

/* Two anchors of one image: its start, and any other. */
void timebase_learn(struct timebase *timebase, struct clock_anchor start, struct clock_anchor later);

static inline uint64_t timebase_span(const struct timebase *timebase, uint64_t ticks)
{
    unsigned __int128 span = (unsigned __int128)ticks * timebase->rate >> TIMEBASE_SHIFT;
    return span < TIME_LIMIT_NS ? (uint64_t)span : TIME_LIMIT_NS;
}

static inline uint64_t timebase_time(const struct timebase *timebase, uint64_t ticks)
{
    return ticks > timebase->start.ticks ? timebase_span(timebase, ticks - timebase->start.ticks) : 0;
}

/* The present moment, on the clock of a process that still runs. */
uint64_t timebase_ticks_now(bool is_kernel_clock);

#endif

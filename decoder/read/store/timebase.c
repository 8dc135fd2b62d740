#include "decoder/read/store/timebase.h"

#include <time.h>

#include "time_stamp.h"

enum {
    TRUSTED_SPAN_NS = 5000000, /* long enough to give the rate within a thousandth */
    MOST_NS_PER_TICK = 100,
    MOST_TICKS_PER_NS = 100,
    AGREEMENT = 100 /* rates agree within one part in this many */
};

void timebase_learn(struct timebase *timebase, struct clock_anchor start, struct clock_anchor later)
{
    if (!timebase->rate)
        *timebase = (struct timebase){.start = start, .rate = UINT64_C(1) << (TIMEBASE_SHIFT - 1)};
    if (start.ticks < timebase->start.ticks)
        timebase->start = start;
    if (later.ticks <= start.ticks || later.monotonic_ns <= start.monotonic_ns)
        return;
    uint64_t span = later.monotonic_ns - start.monotonic_ns, ticks = later.ticks - start.ticks;
    if (span <= timebase->rate_span_ns || span / MOST_NS_PER_TICK > ticks || ticks / MOST_TICKS_PER_NS > span)
        return;
    uint64_t rate = (uint64_t)(((unsigned __int128)span << TIMEBASE_SHIFT) / ticks);
    uint64_t difference = rate > timebase->rate ? rate - timebase->rate : timebase->rate - rate;
    /* A longer span is more exact, unless the machine slept or the process entered a time namespace in it. */
    if (timebase->rate_span_ns >= TRUSTED_SPAN_NS && difference > timebase->rate / AGREEMENT)
        return;
    timebase->rate = rate;
    timebase->rate_span_ns = span;
}

uint64_t timebase_ticks_now(bool is_kernel_clock)
{
    if (!is_kernel_clock)
        return time_stamp_read();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

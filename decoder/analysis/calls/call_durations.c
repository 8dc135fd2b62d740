#include "decoder/analysis/calls/call_durations.h"

void call_durations_deinit(struct call_durations *durations)
{
    for (unsigned range = 0; range < DURATION_RANGES; range++)
        g_free(durations->ranges[range]);
}

static uint64_t bucket_middle(unsigned range, uint64_t step)
{
    if (range == 0)
        return step;
    unsigned shift = range - 1;
    return ((DURATION_STEPS + step) << shift) + (UINT64_C(1) << shift >> 1);
}

uint64_t call_durations_at(const struct call_durations *durations, uint64_t rank)
{
    uint64_t seen = 0;
    if (rank <= 1 || rank >= durations->count)
        return rank <= 1 ? durations->min : durations->max;
    for (unsigned range = 0; range < DURATION_RANGES; range++)
        for (unsigned step = 0; durations->ranges[range] && step < DURATION_STEPS; step++)
            if ((seen += durations->ranges[range][step]) >= rank)
                return CLAMP(bucket_middle(range, step), durations->min, durations->max);
    return durations->max;
}

uint64_t call_durations_percentile(const struct call_durations *durations, unsigned percent)
{
    return call_durations_at(durations, (durations->count * percent + 99) / 100);
}

/* How long one function's calls took, in memory that does not grow with their number. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_DURATIONS_H
#define DECODER_ANALYSIS_CALLS_CALL_DURATIONS_H

#include <glib.h>
#include <stdint.h>

enum {
    DURATION_STEP_BITS = 6, /* each doubling has 64 buckets, whose middles are within 0.8% of their values */
    DURATION_STEPS = 1 << DURATION_STEP_BITS,
    DURATION_RANGES = 64 - DURATION_STEP_BITS + 1,
};

/* All zero is empty. */
struct call_durations {
    uint64_t count, min, max;
    uint64_t *ranges[DURATION_RANGES]; /* DURATION_STEPS counts each, or NULL */
};

void call_durations_deinit(struct call_durations *durations);

static inline void call_durations_add(struct call_durations *durations, uint64_t ns)
{
    unsigned shift = 63 - DURATION_STEP_BITS - (unsigned)__builtin_clzll(ns | DURATION_STEPS);
    uint64_t **range = &durations->ranges[shift + (ns >= DURATION_STEPS)];
    if (G_UNLIKELY(!*range))
        *range = g_new0(uint64_t, DURATION_STEPS);
    (*range)[(ns >> shift) % DURATION_STEPS]++;
    durations->min = durations->count++ ? MIN(durations->min, ns) : ns;
    durations->max = MAX(durations->max, ns);
}

/* From 1 for the shortest. */
uint64_t call_durations_at(const struct call_durations *durations, uint64_t rank);

/* The least duration that at least `percent` of the calls did not exceed. 0 if there are none. */
uint64_t call_durations_percentile(const struct call_durations *durations, unsigned percent);

#endif

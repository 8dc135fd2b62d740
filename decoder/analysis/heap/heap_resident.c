#include "decoder/analysis/heap/heap_resident.h"

/* Code, stacks and the recorder itself account for this much in any program. */
#define MIN_GAP (24.0 * 1024 * 1024)
#define STEADY_SHARE 0.05

static double gap_of(const struct heap_reading *reading)
{
    return reading->resident_bytes - reading->live_bytes;
}

static bool is_unexplained(const struct heap_reading *reading)
{
    return gap_of(reading) >= MAX(MIN_GAP, reading->live_bytes);
}

static bool is_near(double bytes, const struct heap_reading *reading)
{
    return bytes >= reading->live_bytes * 0.75 && bytes <= reading->live_bytes + gap_of(reading) / 8;
}

/* A program that frees everything as it exits looks fragmented for a moment. */
static bool is_steady(const struct heap_profile *profile, const struct heap_reading *reading)
{
    const struct heap_timeline *timeline = &profile->timeline;
    uint64_t time = MAX(reading->time, timeline->start_time) - timeline->start_time;
    uint32_t first = MIN(time / timeline->slice_ns, timeline->slice_count - 1), end = first;
    while (first > 0 && is_near(timeline->slices[first - 1].live_bytes, reading))
        first--;
    while (end < timeline->slice_count && is_near(timeline->slices[end].live_bytes, reading))
        end++;
    bool goes_on = profile->totals.at_exit_bytes == 0 && end == timeline->slice_count &&
                   reading->live_bytes > profile->totals.runtime_bytes;
    return (end - first >= STEADY_SHARE * timeline->slice_count || goes_on) &&
           reading->live_bytes > reading->peak_bytes / 1000;
}

static bool is_fragmented(const struct heap_profile *profile, const struct heap_reading *reading)
{
    return is_unexplained(reading) && reading->peak_bytes - reading->live_bytes >= gap_of(reading) / 2 &&
           is_steady(profile, reading);
}

struct resident_verdict heap_resident_explain(const struct heap_profile *profile)
{
    struct resident_verdict verdict = {RESIDENT_EXPLAINED, profile->highest_reading};
    if (profile->is_narrowed || profile->is_mappings)
        return verdict;
    for (size_t index = HEAP_MAX_SLICES; index-- > HEAP_MAX_SLICES / 2;) {
        const struct heap_reading *reading = &profile->readings[index];
        if (is_fragmented(profile, reading))
            return (struct resident_verdict){RESIDENT_FRAGMENTATION, *reading};
        if (reading->resident_bytes > 0 && is_steady(profile, reading))
            break;
    }
    /* Against the peak, since an allocator may keep all that it ever had. */
    struct heap_reading highest = profile->highest_reading;
    highest.live_bytes = highest.peak_bytes;
    if (is_unexplained(&highest))
        verdict.cause = highest.mapped_bytes - highest.peak_bytes >= gap_of(&highest) / 2
                            ? RESIDENT_MAPPED
                            : RESIDENT_ELSEWHERE;
    return verdict;
}

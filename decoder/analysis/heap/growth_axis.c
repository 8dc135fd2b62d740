#include "decoder/analysis/heap/growth_axis.h"

#include <stdlib.h>

enum { MIN_POINTS = 12 };

/* A slice with this many times fewer events than a busy one is idle: a server's timers, not its work. */
#define IDLE_RATIO 500
/* Work that took less than this of the time since it began was start-up, unless the heap had levelled off in
 * it.
 */
#define MIN_WORK_SHARE 0.15
#define LEVEL_SHARE 0.9
/* In a ring, a stretch with this many times fewer events than the average is a rest. */
#define SLOWEST_WORK 20
#define MAX_RESTING_SHARE 0.1

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double events_in(const struct heap_slice *slice)
{
    return slice->allocations + slice->frees;
}

/* Of the events in each slice, among the slices with more than `least`. */
static double events_quantile(const struct heap_timeline *timeline, uint32_t first, uint32_t end,
                              double least, double share)
{
    double events[HEAP_MAX_SLICES];
    size_t count = 0;
    for (uint32_t slice = first; slice < end; slice++)
        if (events_in(&timeline->slices[slice]) > least)
            events[count++] = events_in(&timeline->slices[slice]);
    qsort(events, count, sizeof *events, compare_doubles);
    return count ? events[(size_t)((double)(count - 1) * share)] : 0;
}

static bool is_active(const struct heap_slice *slice)
{
    return events_in(slice) > 0;
}

static uint32_t end_before_teardown(const struct heap_timeline *timeline)
{
    double allocations = 0, highest = 0;
    for (uint32_t slice = 0; slice < timeline->slice_count; slice++) {
        allocations += timeline->slices[slice].allocations;
        highest = MAX(highest, timeline->slices[slice].live_bytes);
    }
    double few = allocations / timeline->slice_count / 100;
    uint32_t end = timeline->slice_count;
    for (uint32_t index = end; index-- > 1;) {
        const struct heap_slice *slice = &timeline->slices[index];
        if ((slice->frees > 1.5 * slice->allocations && slice->frees > few) ||
            slice->live_bytes < slice[-1].live_bytes - highest / 2)
            end = index;
        else if (slice->allocations > few)
            return end == timeline->slice_count ? end : MAX(index, end - 1);
    }
    return end;
}

static uint32_t first_churn(const struct heap_timeline *timeline)
{
    uint32_t first = 0;
    while (first < timeline->slice_count && !heap_slice_has_churn(&timeline->slices[first]))
        first++;
    return first;
}

static void add_point(struct growth_axis *axis, uint32_t slice, double length)
{
    axis->positions[axis->count] = axis->count ? axis->positions[axis->count - 1] + length : 0;
    axis->slices[axis->count++] = slice;
}

/* A start-up builds to its end. A server under load has most of its heap by half-way. */
static bool reached_a_steady_state(const struct growth_axis *axis)
{
    const struct heap_slice *slices = axis->timeline->slices;
    double allocations = 0;
    for (uint32_t point = axis->count / 2; point < axis->count; point++)
        allocations += slices[axis->slices[point]].allocations;
    return allocations >= HEAP_LOAD_ALLOCATIONS / 2.0 &&
           slices[axis->slices[axis->count / 2]].live_bytes >
               LEVEL_SHARE * slices[axis->slices[axis->count - 1]].live_bytes;
}

static bool finish(struct growth_axis *axis)
{
    if (axis->count < MIN_POINTS)
        return false;
    for (uint32_t point = 0; point < axis->count; point++)
        axis->positions[point] /= axis->positions[axis->count - 1];
    axis->seconds =
        (axis->slices[axis->count - 1] - axis->slices[0]) * (double)axis->timeline->slice_ns / 1e9;
    return true;
}

static bool was_brief(const struct growth_axis *axis)
{
    return axis->slices[axis->count - 1] - axis->slices[0] <
           MIN_WORK_SHARE * (axis->timeline->slice_count - axis->slices[0]);
}

/* What little follows a long rest is the program's way out, not more of its work. */
static uint32_t end_before_afterthought(const struct heap_timeline *timeline, uint32_t first, uint32_t end)
{
    double all = 0, later = 0;
    for (uint32_t slice = first; slice < end; slice++)
        all += timeline->slices[slice].allocations;
    uint32_t rest = 0;
    for (uint32_t slice = end; slice-- > first && later <= all / 20;) {
        if (rest > (end - first) / 4 && is_active(&timeline->slices[slice]))
            return slice + 1;
        rest = is_active(&timeline->slices[slice]) ? 0 : rest + 1;
        later += timeline->slices[slice].allocations;
    }
    return end;
}

/* A slice counts by its events, within bounds: a slow stretch matters less, and a burst not much more. */
static bool by_work(struct growth_axis *axis, const struct heap_profile *profile)
{
    const struct heap_timeline *timeline = heap_profile_finest_timeline(profile);
    *axis = (struct growth_axis){.timeline = timeline};
    uint32_t first = first_churn(timeline), end = end_before_teardown(timeline), churning = 0;
    double idle = events_quantile(timeline, first, end, 0, 0.9) / IDLE_RATIO;
    double usual = events_quantile(timeline, first, end, idle, 0.5);
    for (uint32_t index = first, stop = end_before_afterthought(timeline, first, end); index < stop;
         index++) {
        const struct heap_slice *slice = &timeline->slices[index];
        if (events_in(slice) > idle) {
            add_point(axis, index, CLAMP(events_in(slice), usual / 3, usual * 2));
            churning += heap_slice_has_churn(slice);
        }
    }
    if (churning * 4 < axis->count || !finish(axis))
        return false;
    axis->ends_early = axis->slices[axis->count - 1] < end * 4 / 5;
    bool is_brief = was_brief(axis);
    if (timeline == &profile->short_run) {
        uint64_t start = profile->timeline.start_time,
                 work_end = heap_timeline_end_of(timeline, timeline->slice_count - 1);
        axis->ends_early |= work_end - start < (profile->end_time - start) / 3;
        is_brief |= profile->end_time - timeline->start_time > HEAP_SHORT_RUN_NS;
    }
    return !is_brief || reached_a_steady_state(axis);
}

/* Between a ring's summaries nothing is known, which is not the same as no change. */
static bool by_time(struct growth_axis *axis, const struct heap_profile *profile, uint32_t first)
{
    const struct heap_timeline *timeline = &profile->timeline;
    *axis = (struct growth_axis){.timeline = timeline};
    uint32_t end = end_before_teardown(timeline);
    for (uint32_t slice = first; slice < end; slice++)
        if (is_active(&timeline->slices[slice]) ||
            heap_timeline_end_of(timeline, slice) > profile->events_from)
            add_point(axis, slice, axis->count ? slice - axis->slices[axis->count - 1] : 0);
    return finish(axis) && !was_brief(axis);
}

/* The same points of a ring, spaced by their work within by_work's bounds: a leak whose program slows down
 * would else look like a cache that fills. Only for a program that frees as it works, and never rests. */
static bool by_summarised_work(struct growth_axis *axis, const struct growth_axis *timed)
{
    const struct heap_slice *slices = timed->timeline->slices;
    double events = 0;
    for (uint32_t point = 1; point < timed->count; point++)
        events += events_in(&slices[timed->slices[point]]);
    *axis = (struct growth_axis){.timeline = timed->timeline};
    add_point(axis, timed->slices[0], 0);
    double resting = 0;
    for (uint32_t point = 1; point < timed->count; point++) {
        const struct heap_slice *slice = &slices[timed->slices[point]];
        double share = timed->positions[point] - timed->positions[point - 1], usual = events * share;
        if (!heap_slice_has_churn(slice) || events_in(slice) < usual / SLOWEST_WORK)
            resting += share;
        add_point(axis, timed->slices[point], CLAMP(events_in(slice), usual / 3, usual * 2));
    }
    return events > 0 && resting < MAX_RESTING_SHARE && finish(axis);
}

/* Outside it there may be a timer that leaks. */
static bool covers_the_activity(const struct growth_axis *axis, const struct heap_timeline *timeline,
                                uint32_t first)
{
    uint32_t active = 0, end = end_before_teardown(timeline);
    for (uint32_t slice = first; slice < end; slice++)
        active += is_active(&timeline->slices[slice]);
    return axis->timeline == timeline && axis->count * 4 >= active * 3;
}

size_t growth_axes_choose(const struct heap_profile *profile, struct growth_axis axes[GROWTH_MAX_AXES])
{
    if (profile->events_from)
        return by_time(&axes[0], profile, 0) ? 1 + by_summarised_work(&axes[1], &axes[0]) : 0;
    if (!by_work(&axes[0], profile))
        return by_time(&axes[0], profile, 0);
    /* What was filled before the work began is no growth, however long that took. */
    uint32_t first = first_churn(&profile->timeline);
    return covers_the_activity(&axes[0], &profile->timeline, first) ? 1
                                                                    : 1 + by_time(&axes[1], profile, first);
}

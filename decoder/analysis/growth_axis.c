#include "decoder/analysis/growth_axis.h"

#include <stdlib.h>

enum { MIN_POINTS = 12 };

/* A slice with this many times fewer events than a busy one is idle: a server's timers, not its work. */
#define IDLE_RATIO 500
/* Work that took less than this of the time since it began was start-up. */
#define MIN_WORK_SHARE 0.15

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

static bool finish(struct growth_axis *axis)
{
    if (axis->count < MIN_POINTS)
        return false;
    for (uint32_t point = 0; point < axis->count; point++)
        axis->positions[point] /= axis->positions[axis->count - 1];
    uint32_t span = axis->slices[axis->count - 1] - axis->slices[0];
    axis->seconds = span * (double)axis->timeline->slice_ns / 1e9;
    return span >= MIN_WORK_SHARE * (axis->timeline->slice_count - axis->slices[0]);
}

/* A slice counts by its events, within bounds: a slow stretch matters less, and a burst not much more. */
static bool by_work(struct growth_axis *axis, const struct heap_timeline *timeline)
{
    *axis = (struct growth_axis){.timeline = timeline};
    uint32_t first = first_churn(timeline), end = end_before_teardown(timeline), churning = 0;
    double idle = events_quantile(timeline, first, end, 0, 0.9) / IDLE_RATIO;
    double usual = events_quantile(timeline, first, end, idle, 0.5);
    for (uint32_t index = first; index < end; index++) {
        const struct heap_slice *slice = &timeline->slices[index];
        if (events_in(slice) > idle) {
            add_point(axis, index, CLAMP(events_in(slice), usual / 3, usual * 2));
            churning += heap_slice_has_churn(slice);
        }
    }
    axis->ends_early = axis->count > 0 && axis->slices[axis->count - 1] < end * 4 / 5;
    return churning * 4 >= axis->count && finish(axis);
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
    return finish(axis);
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
    if (profile->events_from || !by_work(&axes[0], heap_profile_finest_timeline(profile)))
        return by_time(&axes[0], profile, 0);
    if (axes[0].timeline == &profile->short_run) {
        uint64_t work_end = heap_timeline_end_of(&profile->short_run, profile->short_run.slice_count - 1);
        uint64_t start = profile->timeline.start_time;
        axes[0].ends_early |= work_end - start < (profile->end_time - start) / 3;
    }
    /* What was filled before the work began is no growth, however long that took. */
    uint32_t first = first_churn(&profile->timeline);
    return covers_the_activity(&axes[0], &profile->timeline, first) ? 1
                                                                    : 1 + by_time(&axes[1], profile, first);
}

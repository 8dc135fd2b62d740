#include "decoder/analysis/heap/growth_clock.h"

enum { MIN_POINTS = 8 };

/* A clock that passes this share of the run in one tick shows no shape. */
#define LONGEST_TICK 0.3

static void count_new_stacks(const struct heap_profile *profile, const struct heap_timeline *timeline,
                             uint32_t *counts)
{
    for (uint32_t site = 0; site < profile->sites->len; site++) {
        struct heap_changes changes = heap_timeline_changes(timeline, site);
        if (changes.count > 0)
            counts[changes.items[0].slice]++;
    }
}

static void add_points(struct growth_clock *clock, const struct heap_profile *profile)
{
    const struct heap_timeline *timeline = clock->timeline;
    uint32_t new_stacks[HEAP_MAX_SLICES] = {0};
    count_new_stacks(profile, timeline, new_stacks);
    struct growth_point point = {.time = profile->timeline.start_time};
    for (; point.slice < timeline->slice_count; point.slice++) {
        const struct heap_slice *slice = &timeline->slices[point.slice];
        point.time = timeline == &profile->by_work
                         ? MAX(slice->last_time, point.time)
                         : MIN(heap_timeline_end_of(timeline, point.slice), profile->end_time);
        point.allocations += MAX(heap_slice_work(slice), 0);
        point.frees += slice->frees + slice->other_frees;
        point.stacks += new_stacks[point.slice];
        /* Between a ring's summaries nothing is known, which is not the same as no change. */
        if (point.slice == 0 || heap_slice_work(slice) > 0 || slice->frees > 0 ||
            point.time > profile->events_from)
            clock->points[clock->count++] = point;
    }
}

void growth_clock_init(struct growth_clock *clock, const struct heap_profile *profile,
                       enum growth_measure measure)
{
    bool by_work = measure == GROWTH_BY_WORK;
    clock->timeline = by_work ? heap_profile_finest_timeline(profile) : &profile->timeline;
    clock->count = 0;
    add_points(clock, profile);
    double work = clock->count ? clock->points[clock->count - 1].allocations : 0, longest_tick = 0;
    for (uint32_t index = 0; work > 0 && index < clock->count; index++) {
        struct growth_point *point = &clock->points[index];
        point->position =
            by_work ? point->allocations / work : (point->slice + 1.0) / clock->timeline->slice_count;
        longest_tick = MAX(longest_tick, point->position - (index ? point[-1].position : 0));
    }
    if (clock->count < MIN_POINTS || work <= 0 || longest_tick > LONGEST_TICK ||
        (!by_work && !profile->recording->has_times))
        clock->count = 0;
}

const struct growth_point *growth_clock_at(const struct growth_clock *clock, double position)
{
    const struct growth_point *point = clock->points;
    while (point + 1 < clock->points + clock->count && point->position < position)
        point++;
    return point;
}

#include "decoder/analysis/heap/heap_timeline.h"

enum {
    MAX_CHANGES = 1 << 20,
    /* A site has a change for each slice at most, so merging cannot go below a few for each. */
    CHANGES_PER_SITE = 4,
    MIN_SLICES = 8
};

void heap_timeline_init(struct heap_timeline *timeline, uint64_t start_time, uint64_t end_time)
{
    *timeline = (struct heap_timeline){
        .start_time = start_time,
        .slice_ns = (end_time - start_time) / HEAP_MAX_SLICES + 1,
        .changes = g_array_new(false, false, sizeof(struct heap_change)),
        .firsts = g_array_new(false, true, sizeof(uint32_t)),
    };
    timeline->slice_count = (end_time - start_time) / timeline->slice_ns + 1;
}

void heap_timeline_deinit(struct heap_timeline *timeline)
{
    g_clear_pointer(&timeline->changes, g_array_unref);
    g_clear_pointer(&timeline->firsts, g_array_unref);
    timeline->slice_count = 0;
}

/* A counting sort in place, which keeps each site's changes in order of time. */
static void order_by_site(struct heap_timeline *timeline, uint32_t site_count)
{
    struct heap_change *changes = (struct heap_change *)timeline->changes->data;
    uint32_t count = timeline->changes->len;
    g_autofree uint32_t *next = g_new0(uint32_t, site_count + 1);
    for (uint32_t index = 0; index < count; index++)
        next[changes[index].site + 1]++;
    for (uint32_t site = 0; site < site_count; site++)
        next[site + 1] += next[site];

    g_autofree uint32_t *targets = g_new(uint32_t, count);
    for (uint32_t index = 0; index < count; index++)
        targets[index] = next[changes[index].site]++;
    for (uint32_t index = 0; index < count; index++) {
        while (targets[index] != index) {
            uint32_t target = targets[index];
            struct heap_change displaced = changes[target];
            changes[target] = changes[index];
            changes[index] = displaced;
            targets[index] = targets[target];
            targets[target] = target;
        }
    }
}

static void join_equal_slices(GArray *array)
{
    struct heap_change *changes = (struct heap_change *)array->data;
    uint32_t kept = 0;
    for (uint32_t index = 0; index < array->len; index++) {
        struct heap_change change = changes[index];
        struct heap_change *last = kept ? &changes[kept - 1] : NULL;
        if (last && last->site == change.site && last->slice == change.slice) {
            last->lowest = MIN(last->lowest, heap_change_kept(last) + change.lowest);
            last->allocations += change.allocations;
            last->bytes += change.bytes;
            last->live_change += change.live_change;
            last->until_highest += change.until_highest;
            last->not_returned += change.not_returned;
        } else {
            changes[kept++] = change;
        }
    }
    g_array_set_size(array, kept);
}

static void halve_slices(struct heap_timeline *timeline)
{
    for (uint32_t index = 0; index < HEAP_MAX_SLICES; index++) {
        struct heap_slice slice = timeline->slices[index];
        timeline->slices[index] = (struct heap_slice){0};
        if (index >= timeline->slice_count)
            continue;
        struct heap_slice *joined = &timeline->slices[index / 2];
        slice.allocations += joined->allocations;
        slice.frees += joined->frees;
        slice.other_allocations += joined->other_allocations;
        slice.other_frees += joined->other_frees;
        slice.bytes += joined->bytes;
        slice.highest_bytes = MAX(slice.highest_bytes, joined->highest_bytes);
        *joined = slice;
    }
    timeline->slice_count = (timeline->slice_count + 1) / 2;
    timeline->slice_ns *= 2;
}

/* Of two slices that are joined, the higher one has the highest moment. */
static void halve_changes(struct heap_timeline *timeline)
{
    for (uint32_t index = 0; index < timeline->changes->len; index++) {
        struct heap_change *change = &g_array_index(timeline->changes, struct heap_change, index);
        const struct heap_slice *pair = &timeline->slices[change->slice & ~1U];
        bool is_second = change->slice % 2, second_is_higher = pair[1].highest_bytes > pair[0].highest_bytes;
        if (is_second != second_is_higher)
            change->until_highest = is_second ? 0 : change->live_change;
        change->slice /= 2;
    }
}

static void halve(struct heap_timeline *timeline, uint32_t site_count)
{
    halve_changes(timeline);
    halve_slices(timeline);
    order_by_site(timeline, site_count);
    join_equal_slices(timeline->changes);
}

void heap_timeline_copy(struct heap_timeline *copy, const struct heap_timeline *timeline)
{
    *copy = *timeline;
    copy->changes = g_array_copy(timeline->changes);
    copy->firsts = g_array_copy(timeline->firsts);
}

unsigned heap_timeline_extend(struct heap_timeline *timeline, uint64_t end_time, uint32_t site_count)
{
    uint64_t span = MAX(end_time, timeline->start_time) - timeline->start_time;
    unsigned halvings = 0;
    for (; span / timeline->slice_ns >= HEAP_MAX_SLICES; halvings++)
        halve(timeline, site_count);
    timeline->slice_count = MAX(timeline->slice_count, span / timeline->slice_ns + 1);
    return halvings;
}

bool heap_timeline_bound(struct heap_timeline *timeline, uint32_t site_count)
{
    if (timeline->changes->len <= MAX_CHANGES + (uint64_t)site_count * CHANGES_PER_SITE ||
        timeline->slice_count < 2 * MIN_SLICES)
        return false;
    halve(timeline, site_count);
    return true;
}

void heap_timeline_finish(struct heap_timeline *timeline, uint32_t site_count)
{
    order_by_site(timeline, site_count);
    join_equal_slices(timeline->changes);
    g_array_set_size(timeline->firsts, site_count + 1);
    uint32_t *firsts = (uint32_t *)timeline->firsts->data;
    for (uint32_t index = 0; index < timeline->changes->len; index++)
        firsts[g_array_index(timeline->changes, struct heap_change, index).site + 1]++;
    for (uint32_t site = 0; site < site_count; site++)
        firsts[site + 1] += firsts[site];
}

struct heap_changes heap_timeline_changes(const struct heap_timeline *timeline, uint32_t site)
{
    const uint32_t *first = &g_array_index(timeline->firsts, uint32_t, site);
    static const struct heap_change none; /* loops add the count to `items`, which NULL does not allow */
    if (first[0] == first[1])
        return (struct heap_changes){&none, 0};
    return (struct heap_changes){&g_array_index(timeline->changes, struct heap_change, first[0]),
                                 first[1] - first[0]};
}

#include "decoder/report/html/page_changes.h"

#include <math.h>

#include "decoder/base/compare.h"

static void add_change(struct heap_change *sum, const struct heap_change *part)
{
    sum->allocations += part->allocations;
    sum->bytes += part->bytes;
    sum->live_change += part->live_change;
    sum->until_highest += part->until_highest;
}

static int compare_groups(const void *left, const void *right, void *groups)
{
    uint32_t a = ((const uint32_t *)groups)[*(const uint32_t *)left];
    uint32_t b = ((const uint32_t *)groups)[*(const uint32_t *)right];
    return COMPARE(a, b);
}

GArray *page_changes_group(const struct heap_timeline *timeline, const uint32_t *groups, uint32_t site_count)
{
    g_autofree uint32_t *sites = g_new(uint32_t, site_count + 1);
    for (uint32_t site = 0; site < site_count; site++)
        sites[site] = site;
    qsort_r(sites, site_count, sizeof *sites, compare_groups, (void *)groups);

    GArray *result = g_array_new(false, false, sizeof(struct heap_change));
    for (uint32_t next = 0; next < site_count && groups[sites[next]] != NO_SITE;) {
        uint32_t group = groups[sites[next]];
        struct heap_change sums[HEAP_MAX_SLICES] = {0};
        for (; next < site_count && groups[sites[next]] == group; next++) {
            struct heap_changes changes = heap_timeline_changes(timeline, sites[next]);
            for (size_t index = 0; index < changes.count; index++)
                add_change(&sums[changes.items[index].slice], &changes.items[index]);
        }
        for (uint32_t slice = 0; slice < timeline->slice_count; slice++) {
            sums[slice].site = group;
            sums[slice].slice = slice;
            if (sums[slice].allocations != 0 || sums[slice].live_change != 0 ||
                sums[slice].until_highest != 0)
                g_array_append_val(result, sums[slice]);
        }
    }
    return result;
}

uint32_t page_steps_highest(const struct page_steps *steps, uint32_t step)
{
    const struct heap_timeline *timeline = steps->timeline;
    uint32_t highest = step * steps->slices_per_step,
             end = MIN(highest + steps->slices_per_step, timeline->slice_count);
    for (uint32_t slice = highest; slice < end; slice++)
        if (timeline->slices[slice].highest_bytes > timeline->slices[highest].highest_bytes)
            highest = slice;
    return highest;
}

/* Adds up the changes of one group and step, and moves `next` past them. */
static struct heap_change take_step(const GArray *changes, size_t *next, const struct page_steps *steps)
{
    const struct heap_change *items = &g_array_index(changes, struct heap_change, 0);
    struct heap_change sum = {.site = items[*next].site,
                              .slice = items[*next].slice / steps->slices_per_step};
    uint32_t highest = page_steps_highest(steps, sum.slice);
    for (; *next < changes->len && items[*next].site == sum.site &&
           items[*next].slice / steps->slices_per_step == sum.slice;
         ++*next) {
        struct heap_change part = items[*next];
        if (part.slice != highest)
            part.until_highest = part.slice < highest ? part.live_change : 0;
        add_change(&sum, &part);
    }
    return sum;
}

struct page_steps page_steps_choose(const struct heap_timeline *timeline, GArray *const *arrays, size_t count,
                                    size_t limit)
{
    for (struct page_steps steps = {timeline, 1};; steps.slices_per_step *= 2) {
        size_t needed = 0;
        for (size_t index = 0; index < count; index++) {
            for (size_t next = 0; next < arrays[index]->len && needed <= limit; needed++)
                take_step(arrays[index], &next, &steps);
        }
        if (needed <= limit || steps.slices_per_step >= HEAP_MAX_SLICES)
            return steps;
    }
}

void page_changes_write(struct json *json, const GArray *changes, const struct page_steps *steps)
{
    json_begin_array(json, "changes");
    uint32_t previous_group = 0;
    for (size_t next = 0; next < changes->len;) {
        struct heap_change step = take_step(changes, &next, steps);
        json_unsigned(json, NULL, step.site - previous_group);
        json_unsigned(json, NULL, step.slice);
        json_double(json, NULL, round(step.allocations));
        json_double(json, NULL, round(step.bytes));
        json_double(json, NULL, round(step.live_change));
        json_double(json, NULL, round(step.until_highest));
        previous_group = step.site;
    }
    json_end_array(json);
}

#include "decoder/analysis/heap/heap_growth.h"

#include "decoder/analysis/heap/growth_curve.h"

enum { MIN_RISES = 4, MIN_NEW_STACKS = 500, MIN_STARTING_STACKS = 20, MAX_RUNTIME_BLOCKS = 256 };

/* In a run of phases, what rises for less of it than this is the last phase's work. */
#define PHASED_MIN_SHARE 0.8

struct judged_site {
    uint32_t site;
    struct heap_growth growth;
    size_t axis;
    double last_step;
};

struct growth_judge {
    const struct heap_profile *profile;
    struct growth_axis axes[GROWTH_MAX_AXES];
    size_t axis_count;
    bool has_phases;
    GArray *growing;                     /* struct judged_site */
    struct number_map numbers;           /* site: its index in `growing`, from 1 */
    double levelled_at[GROWTH_MAX_AXES]; /* where the last cache stopped filling */
};

static bool is_ruled_out(const struct growth_judge *judge, uint32_t site)
{
    return number_map_get(&judge->numbers, site) && growth_of_site(judge, site).bytes == 0;
}

/* A runtime sets itself up block by block, as setlocale does. Far more blocks are a leak through it. */
static bool is_no_leak(const struct heap_site *site)
{
    return site->is_suppressed ||
           (site->cost.runtime_bytes > 0 && site->cost.live_blocks <= MAX_RUNTIME_BLOCKS);
}

/* Adds to `changes`, and returns how many were rises. A slice can end in the middle of a realloc, which gives
 * nothing back: such a fall is moved to the rise that follows it. */
static size_t add_changes(struct heap_changes own, bool reallocates, bool skip_first, double *changes)
{
    size_t rises = 0;
    for (size_t index = skip_first; index < own.count; index++) {
        const struct heap_change *change = &own.items[index];
        bool is_moving = reallocates && index + 1 < own.count && change->live_change < 0 &&
                         change[1].live_change > -change->live_change;
        changes[change[is_moving].slice] += change->live_change + change->taken_along;
        rises += change->live_change > 0;
    }
    return rises;
}

/* Where the work mostly went into these blocks, they rise with it by definition. If the program then went on
 * without them growing, and freed them, they were a table that it filled. */
static bool was_a_fill(const struct growth_axis *axis, double gain, double never_freed)
{
    if (!axis->ends_early || never_freed > gain / 2)
        return false;
    double bytes = 0;
    for (uint32_t point = 0; point < axis->count; point++)
        bytes += axis->timeline->slices[axis->slices[point]].bytes;
    return gain > bytes / 4;
}

/* A starting program meets ever new stacks, each of which allocates once, and their sum rises like a leak.
 * So among several stacks only what each gains after its first slice counts. Samples are too rare for that.
 */
static struct curve_verdict judge_sites(const struct growth_judge *judge, const struct growth_axis *axis,
                                        const uint32_t *sites, size_t count)
{
    const struct heap_profile *profile = judge->profile;
    if (count == 1 && heap_timeline_changes(axis->timeline, sites[0]).count < MIN_RISES)
        return (struct curve_verdict){.shape = CURVE_OTHER};
    double series[HEAP_MAX_SLICES] = {0}, allocations = 0, bytes = 0, live_bytes = 0;
    size_t rises = 0;
    for (const uint32_t *index = sites; index < sites + count; index++) {
        const struct heap_site *site = heap_profile_site(profile, *index);
        if (is_no_leak(site) || is_ruled_out(judge, *index))
            continue;
        rises += add_changes(heap_timeline_changes(axis->timeline, *index),
                             site->cost.reallocations > site->cost.allocations / 2,
                             count > 1 && !profile->sample_interval, series);
        allocations += site->cost.allocations;
        bytes += site->cost.bytes;
        live_bytes += site->cost.live_bytes;
    }
    if (rises < MIN_RISES)
        return (struct curve_verdict){.shape = CURVE_OTHER};
    for (uint32_t slice = 1; slice < axis->timeline->slice_count; slice++)
        series[slice] += series[slice - 1];
    struct curve_verdict verdict =
        growth_curve_judge(axis, series, MAX(bytes / MAX(allocations, 1), (double)profile->sample_interval));
    if (judge->has_phases && (verdict.shape == CURVE_DOUBLING ||
                              (verdict.shape == CURVE_RISING && 1 - verdict.start < PHASED_MIN_SHARE)))
        verdict.shape = CURVE_OTHER;
    if (verdict.shape == CURVE_RISING && was_a_fill(axis, verdict.gain, live_bytes))
        verdict.shape = CURVE_LEVELLED;
    return verdict;
}

static struct heap_growth growth_from(const struct growth_axis *axis, struct curve_verdict verdict)
{
    return (struct heap_growth){verdict.gain, verdict.pace / axis->seconds, 1 - verdict.start,
                                verdict.shape == CURVE_DOUBLING, axis->ends_early};
}

static void judge_site(struct growth_judge *judge, uint32_t site)
{
    for (size_t axis = 0; axis < judge->axis_count; axis++) {
        struct curve_verdict verdict = judge_sites(judge, &judge->axes[axis], &site, 1);
        if (verdict.shape == CURVE_LEVELLED) {
            judge->levelled_at[axis] = MAX(judge->levelled_at[axis], verdict.end);
        } else if (verdict.shape != CURVE_OTHER) {
            struct judged_site judged = {site, growth_from(&judge->axes[axis], verdict), axis, verdict.end};
            number_map_put(&judge->numbers, site, g_array_append_val(judge->growing, judged)->len);
            return;
        }
    }
}

/* A buffer that last doubled while some cache was still filling may be that cache's table. */
static void rule_out_tables(struct growth_judge *judge)
{
    for (guint index = 0; index < judge->growing->len; index++) {
        struct judged_site *judged = &g_array_index(judge->growing, struct judged_site, index);
        if (judged->growth.in_steps && judged->last_step <= judge->levelled_at[judged->axis] + 0.05)
            judged->growth = (struct heap_growth){0};
    }
}

/* What a site gained in the axis's third quarter and in its fourth. */
struct late_gain {
    double third, fourth;
};

static struct late_gain late_gain_of(const struct growth_axis *axis, uint32_t site)
{
    struct late_gain gain = {0};
    struct heap_changes changes = heap_timeline_changes(axis->timeline, site);
    for (size_t index = 0; changes.count >= MIN_RISES && index < changes.count; index++) {
        const struct heap_change *change = &changes.items[index];
        if (change->slice > axis->slices[axis->count / 2] && change->slice <= axis->slices[axis->count - 1])
            *(change->slice > axis->slices[axis->count * 3 / 4] ? &gain.fourth : &gain.third) +=
                change->live_change + change->taken_along;
    }
    return gain;
}

static bool mirrors(double gain, double loss)
{
    return gain > 0 && -loss > 0.75 * gain && -loss < 1.33 * gain;
}

/* A cache that was filled by one line and is refreshed by another moves from the first to the second. */
static void rule_out_successors(struct growth_judge *judge, size_t axis)
{
    g_autoptr(GArray) losses = g_array_new(false, false, sizeof(struct late_gain));
    for (uint32_t site = 0; judge->growing->len > 0 && site < judge->profile->sites->len; site++) {
        struct late_gain gain = late_gain_of(&judge->axes[axis], site);
        if (gain.third < 0 && gain.fourth < 0)
            g_array_append_val(losses, gain);
    }
    for (guint index = 0; index < judge->growing->len; index++) {
        struct judged_site *judged = &g_array_index(judge->growing, struct judged_site, index);
        struct late_gain gain = late_gain_of(&judge->axes[axis], judged->site);
        for (guint other = 0; judged->axis == axis && other < losses->len; other++) {
            struct late_gain loss = g_array_index(losses, struct late_gain, other);
            if (mirrors(gain.third, loss.third) && mirrors(gain.fourth, loss.fourth))
                judged->growth = (struct heap_growth){0};
        }
    }
}

/* A server soon repeats itself. A compiler is still reaching new code in each of its last two quarters. */
static uint32_t count_late_stacks(const struct heap_profile *profile, const struct growth_axis *axis)
{
    uint32_t middle = axis->slices[axis->count / 2], last = axis->slices[axis->count * 3 / 4],
             new_stacks[2] = {0};
    for (uint32_t site = 0; site < profile->sites->len; site++) {
        struct heap_changes changes = heap_timeline_changes(axis->timeline, site);
        if (changes.count > 0 && changes.items[0].slice > middle)
            new_stacks[changes.items[0].slice > last]++;
    }
    return profile->sample_interval ? 0 : MIN(new_stacks[0], new_stacks[1]);
}

/* Work that reached new code to its end, and was followed by a rest, was the program starting. */
static void choose_axes(struct growth_judge *judge)
{
    const struct heap_profile *profile = judge->profile;
    judge->axis_count = growth_axes_choose(profile, judge->axes);
    if (judge->axis_count == 0)
        return;
    uint32_t late_stacks = count_late_stacks(profile, &judge->axes[0]);
    judge->has_phases = late_stacks >= MAX(MIN_NEW_STACKS, profile->sites->len / 100);
    if (judge->axes[0].ends_early && late_stacks >= MAX(MIN_STARTING_STACKS, profile->sites->len / 25)) {
        memmove(judge->axes, judge->axes + 1, --judge->axis_count * sizeof *judge->axes);
        judge->has_phases = false;
    }
}

struct growth_judge *growth_judge_new(const struct heap_profile *profile)
{
    struct growth_judge *judge = g_new0(struct growth_judge, 1);
    judge->profile = profile;
    choose_axes(judge);
    judge->growing = g_array_new(false, false, sizeof(struct judged_site));
    for (uint32_t site = 0; site < profile->sites->len; site++)
        judge_site(judge, site);
    rule_out_tables(judge);
    for (size_t axis = 0; axis < judge->axis_count; axis++)
        rule_out_successors(judge, axis);
    return judge;
}

void growth_judge_free(struct growth_judge *judge)
{
    g_array_unref(judge->growing);
    number_map_deinit(&judge->numbers);
    g_free(judge);
}

struct heap_growth growth_of_site(const struct growth_judge *judge, uint32_t site)
{
    uint32_t number = number_map_get(&judge->numbers, site);
    return number ? g_array_index(judge->growing, struct judged_site, number - 1).growth
                  : (struct heap_growth){0};
}

struct heap_growth growth_of_sites(const struct growth_judge *judge, const uint32_t *sites, size_t count)
{
    struct heap_growth sum = {0};
    for (size_t index = 0; index < count; index++) {
        struct heap_growth own = growth_of_site(judge, sites[index]);
        if (own.bytes == 0)
            continue;
        sum.in_steps = own.in_steps && (sum.in_steps || sum.bytes == 0);
        sum.until_idle = own.until_idle && (sum.until_idle || sum.bytes == 0);
        sum.bytes += own.bytes;
        sum.per_second += own.per_second;
        sum.share = MAX(sum.share, own.share);
    }
    for (size_t axis = 0; count > 1 && !judge->has_phases && axis < judge->axis_count; axis++) {
        struct curve_verdict verdict = judge_sites(judge, &judge->axes[axis], sites, count);
        struct heap_growth together = growth_from(&judge->axes[axis], verdict);
        if (verdict.shape == CURVE_RISING)
            return together.per_second > sum.per_second ? together : sum;
    }
    return sum;
}

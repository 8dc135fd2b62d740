#include "decoder/analysis/heap/heap_growth.h"

#include "decoder/analysis/heap/growth_curve.h"
#include "decoder/analysis/heap/heap_runtime.h"
#include "decoder/analysis/heap/script_ranks.h"

/* The least evidence: of work, of time, and in a sampled recording of bytes, in intervals. */
enum { MIN_ALLOCATIONS = 2000, MIN_TIME_NS = 1000 * 1000 * 1000, MIN_SAMPLES = 10, MIN_CHANGES = 4 };

/* A program reaches new code if each of a rise's last two quarters brings this many of its stacks. */
#define NEW_STACKS_SHARE 0.005
#define MIN_NEW_STACKS 3
#define MAX_UNSETTLED_STACKS 3
#define MIN_ALLOCATIONS_PER_STACK 50
/* A program serves if it frees this share of its blocks, and builds if it frees less than the next. */
#define SERVING_FREES 0.1
#define STEADY_FREES (2 / 3.0)
/* Work that does not slow down takes at least this share of its time for its first half. */
#define EVEN_FIRST_HALF 0.46
/* Less than this share of a run, in time or in work, is brief. */
#define BRIEF 0.2

struct judged {
    uint32_t site;
    const struct growth_clock *clock;
    struct curve_verdict verdict;
    bool is_import;
    bool has_evidence;
    struct heap_growth growth;
};

struct growth_judge {
    const struct heap_profile *profile;
    struct script_ranks *ranks; /* for each stack */
    struct growth_clock clocks[GROWTH_MEASURE_COUNT];
    bool has_ended;            /* no process runs */
    GArray *rising;            /* struct judged; its growth is 0 once other stacks have explained it */
    struct number_map numbers; /* site: its index in `rising`, from 1 */
    uint64_t caches_full_at;   /* the time at which the last stack levelled off */
    uint32_t unsettled_stacks; /* gain through the run's second half, without rising evenly */
};

static bool is_left_out(const struct growth_judge *judge, uint32_t site)
{
    const struct heap_site *entry = heap_profile_site(judge->profile, site);
    return entry->is_suppressed || entry->cost.runtime_bytes > 0 ||
           (number_map_get(&judge->numbers, site) && growth_of_site(judge, site).bytes == 0);
}

/* A starting program meets ever new stacks, each of which allocates once, and their sum rises like a leak.
 * So among several stacks only what each gains after its first slice counts. Samples are too rare for that.
 */
static struct curve_verdict judge_shape(const struct growth_judge *judge, const struct growth_clock *clock,
                                        const uint32_t *sites, size_t count)
{
    if (clock->count == 0 ||
        (count == 1 && heap_timeline_changes(clock->timeline, *sites).count < MIN_CHANGES))
        return (struct curve_verdict){.shape = CURVE_OTHER};
    double gains[HEAP_MAX_SLICES] = {0}, lows[HEAP_MAX_SLICES] = {0}, level = 0;
    for (const uint32_t *site = sites; site < sites + count; site++) {
        struct heap_changes changes = heap_timeline_changes(clock->timeline, *site);
        if (is_left_out(judge, *site))
            continue;
        size_t first = count > 1 && !judge->profile->sample_interval && changes.count > 0 &&
                       heap_profile_site(judge->profile, *site)->cost.reallocations == 0;
        for (const struct heap_change *change = changes.items + first; change < changes.items + changes.count;
             change++) {
            gains[change->slice] += heap_change_kept(change);
            lows[change->slice] += MIN(change->lowest, heap_change_kept(change));
        }
    }
    for (uint32_t slice = 0; slice < clock->timeline->slice_count; slice++) {
        lows[slice] += level;
        level += gains[slice];
    }
    return growth_curve_judge(clock, lows, judge->has_ended);
}

static const struct growth_point *point_in(const struct judged *judged, double share)
{
    const struct curve_verdict *rise = &judged->verdict;
    return growth_clock_at(judged->clock,
                           rise->from->position + share * (rise->to->position - rise->from->position));
}

bool growth_is_import(const struct growth_judge *judge, const uint32_t *sites, size_t count)
{
    double lead = 0;
    for (size_t index = 0; index < count; index++) {
        const struct heap_site *site = heap_profile_site(judge->profile, sites[index]);
        lead += judge->ranks[site->stack].is_import ? site->cost.bytes : -site->cost.bytes;
    }
    return lead > 0;
}

/* A server soon repeats itself. A compiler, or a program that is starting, does not. Sampling meets old
 * stacks for the first time all through a run, and so cannot tell, unless the stack is an import. */
static bool reaches_new_code(const struct heap_profile *profile, const struct judged *judged)
{
    if (judged->is_import)
        return true;
    const struct growth_point *middle = point_in(judged, 0.5), *later = point_in(judged, 0.75),
                              *end = judged->verdict.to;
    return !profile->sample_interval && MIN(later->stacks - middle->stacks, end->stacks - later->stacks) >=
                                            MAX(MIN_NEW_STACKS, NEW_STACKS_SHARE * end->stacks);
}

static double share_freed(const struct curve_verdict *rise)
{
    return (rise->to->frees - rise->from->frees) / MAX(rise->to->allocations - rise->from->allocations, 1);
}

/* It went round one loop many times: it freed most blocks, met no new stacks, and the rest of its heap had
 * settled. */
static bool was_steady(const struct growth_judge *judge, const struct judged *judged)
{
    const struct growth_point *end = growth_clock_at(judged->clock, 1 - GROWTH_CLEAN_UP_LENGTH);
    end = MIN(end - (end > judged->clock->points), judged->verdict.to);
    return share_freed(&judged->verdict) >= STEADY_FREES &&
           end->allocations >= MIN_ALLOCATIONS_PER_STACK * end->stacks &&
           end->stacks - point_in(judged, 0.25)->stacks < MIN_NEW_STACKS &&
           judge->unsettled_stacks <= MAX(MAX_UNSETTLED_STACKS, judge->rising->len / 2);
}

static uint64_t rest_after(const struct heap_profile *profile, const struct curve_verdict *rise)
{
    uint64_t rest = profile->end_time - MIN(rise->to->time, profile->end_time);
    return profile->recording->has_times && rest >= MIN_TIME_NS / 4 ? rest : 0;
}

/* The program's first work, which built up its heap and was followed by a long rest. */
static bool is_start_up(const struct heap_profile *profile, const struct judged *judged)
{
    const struct curve_verdict *rise = &judged->verdict;
    const struct heap_slice *slices = judged->clock->timeline->slices;
    uint64_t start = profile->timeline.start_time;
    return rise->from->time - start <= MAX(rise->to->time - rise->from->time, MIN_TIME_NS) &&
           (double)rest_after(profile, rise) > (1 - BRIEF) * (double)(profile->end_time - start) &&
           slices[point_in(judged, 0.5)->slice].live_bytes < 0.9 * slices[rise->to->slice].live_bytes;
}

/* A server that leaks nearly all its blocks frees as few as a builder. By time alone, a moment's stall at the
 * end would pass for levelling off. */
static bool is_still_at_its_pace(const struct heap_profile *profile, const struct judged *judged)
{
    const struct curve_verdict *rise = &judged->verdict;
    uint64_t duration = rise->to->time - rise->from->time;
    return profile->recording->has_times && duration >= MIN_TIME_NS && !rest_after(profile, rise) &&
           (double)(point_in(judged, 0.5)->time - rise->from->time) >= EVEN_FIRST_HALF * (double)duration;
}

/* By work, whatever a program builds rises evenly. So that measure counts only while it serves. */
static bool has_evidence(const struct growth_judge *judge, const struct judged *judged)
{
    const struct curve_verdict *rise = &judged->verdict;
    if ((rise->shape != CURVE_RISING && rise->shape != CURVE_DOUBLING) ||
        rise->gain < MIN_SAMPLES * (double)judge->profile->sample_interval)
        return false;
    if (judged->clock == &judge->clocks[GROWTH_BY_TIME])
        return rise->to->time - rise->from->time >= MIN_TIME_NS;
    return rise->to->allocations - rise->from->allocations >= MIN_ALLOCATIONS &&
           (share_freed(rise) >= SERVING_FREES || is_still_at_its_pace(judge->profile, judged)) &&
           !reaches_new_code(judge->profile, judged) && !is_start_up(judge->profile, judged);
}

/* `git log` keeps each commit that it prints, in a steady loop, and leaves them to its exit by design. */
static bool is_all_the_systems(const struct heap_profile *profile, uint32_t site)
{
    const struct interned *interned = &profile->recording->interned;
    uint32_t stack = heap_profile_site(profile, site)->stack;
    for (; stack; stack = interned_stack(interned, stack).parent) {
        const struct module *module =
            interned_location(interned, interned_stack(interned, stack).location)->module;
        if (!module || !runtime_is_system_module(module->path))
            return false;
    }
    return true;
}

static struct heap_growth growth_from(const struct growth_judge *judge, const struct judged *judged,
                                      const uint32_t *sites, size_t count)
{
    const struct heap_profile *profile = judge->profile;
    const struct curve_verdict *rise = &judged->verdict;
    struct heap_cost cost = {0};
    for (size_t index = 0; index < count; index++)
        heap_cost_add(&cost, &heap_profile_site(profile, sites[index])->cost);
    bool was_freed = cost.live_bytes < rise->gain / 2, is_new_code = reaches_new_code(profile, judged);
    bool is_over = was_freed || cost.at_exit_bytes + cost.handed_over_bytes > cost.live_bytes / 2;
    bool is_building = is_over && !was_steady(judge, judged);
    if (is_building && (is_new_code || rise->to->time - rise->from->time < MIN_TIME_NS ||
                        (was_freed && share_freed(rise) < STEADY_FREES)))
        return (struct heap_growth){0};
    is_building |= is_over && is_all_the_systems(profile, sites[0]);
    uint64_t duration =
        MAX(rise->to->time - rise->from->time, profile->recording->has_times ? CLOCK_STEP_NS : 1);
    return (struct heap_growth){
        .bytes = rise->gain,
        .per_second = rise->gain * 1e9 / (double)duration,
        .since = rise->from->time,
        .doubt = was_freed     ? GROWTH_FREED
                 : is_building ? GROWTH_BUILDING
                 : is_new_code ? GROWTH_WARMING_UP
                               : GROWTH_NO_DOUBT,
        .by_doubling = rise->shape == CURVE_DOUBLING,
        .until_idle = rise->shape == CURVE_RISING && judged->clock == &judge->clocks[GROWTH_BY_WORK] &&
                      rest_after(profile, rise) > (profile->end_time - profile->timeline.start_time) / 2,
    };
}

/* Work decides where it can: by time, a cache that fills under a rising load looks like a leak. */
static struct judged find_rise(const struct growth_judge *judge, const uint32_t *sites, size_t count)
{
    struct judged judged = {.site = sites[0], .clock = &judge->clocks[GROWTH_BY_WORK]};
    judged.is_import = growth_is_import(judge, sites, count);
    judged.verdict = judge_shape(judge, judged.clock, sites, count);
    if (!has_evidence(judge, &judged)) {
        struct judged timed = judged;
        timed.clock = &judge->clocks[GROWTH_BY_TIME];
        timed.verdict = judge_shape(judge, timed.clock, sites, count);
        if (!has_evidence(judge, &timed))
            return judged.verdict.shape == CURVE_LEVELLED ? judged : timed;
        const struct curve_verdict *rise = &timed.verdict;
        if (judged.verdict.shape == CURVE_LEVELLED && share_freed(rise) >= SERVING_FREES &&
            rise->to->allocations - rise->from->allocations > BRIEF * rise->to->allocations)
            return judged;
        judged = timed;
    }
    judged.has_evidence = true;
    return judged;
}

/* What a site gained between the first two of three slices, and between the last two. */
struct late_gain {
    double earlier, later;
};

static struct late_gain late_gain_of(const struct heap_timeline *timeline, const uint32_t bounds[3],
                                     uint32_t site)
{
    struct late_gain gain = {0};
    struct heap_changes changes = heap_timeline_changes(timeline, site);
    for (const struct heap_change *change = changes.items; change < changes.items + changes.count; change++)
        if (change->slice > bounds[0] && change->slice <= bounds[2])
            *(change->slice > bounds[1] ? &gain.later : &gain.earlier) += heap_change_kept(change);
    return gain;
}

static bool mirrors(double gain, double loss)
{
    return gain > 0 && -loss > 0.75 * gain && -loss < 1.33 * gain;
}

/* A cache that was filled by one line and is refreshed by another moves from the first to the second. */
static bool takes_over(const struct judged *judged, const GArray *falling_sites)
{
    const struct heap_timeline *timeline = judged->clock->timeline;
    uint32_t bounds[] = {point_in(judged, 1 / 3.0)->slice, point_in(judged, 2 / 3.0)->slice,
                         judged->verdict.to->slice};
    struct late_gain gain = late_gain_of(timeline, bounds, judged->site);
    for (guint index = 0; index < falling_sites->len; index++) {
        struct late_gain loss = late_gain_of(timeline, bounds, g_array_index(falling_sites, uint32_t, index));
        if (mirrors(gain.earlier, loss.earlier) && mirrors(gain.later, loss.later))
            return true;
    }
    return false;
}

/* Most of its changes are falls, which is rare: this keeps takes_over from comparing all pairs. */
static bool mostly_falls(const struct heap_profile *profile, uint32_t site)
{
    struct heap_changes changes = heap_timeline_changes(heap_profile_finest_timeline(profile), site);
    size_t falls = 0;
    for (size_t index = 0; index < changes.count; index++)
        falls += heap_change_kept(&changes.items[index]) < 0;
    return falls >= MIN_CHANGES && falls > changes.count * 3 / 5;
}

static bool is_table_of_a_cache(const struct growth_judge *judge, const struct judged *judged)
{
    return judged->growth.by_doubling && point_in(judged, 0.9)->time <= judge->caches_full_at;
}

static void count_unsettled_stacks(struct growth_judge *judge)
{
    const struct growth_clock *clock = &judge->clocks[judge->clocks[GROWTH_BY_WORK].count == 0];
    if (clock->count == 0)
        return;
    uint32_t bounds[] = {growth_clock_at(clock, 0.45)->slice, growth_clock_at(clock, 0.7)->slice,
                         growth_clock_at(clock, 1 - GROWTH_CLEAN_UP_LENGTH)->slice};
    for (uint32_t site = 0; site < judge->profile->sites->len; site++) {
        struct late_gain gain = late_gain_of(clock->timeline, bounds, site);
        judge->unsettled_stacks +=
            gain.earlier > 0 && gain.later > 0 && !number_map_get(&judge->numbers, site);
    }
}

static void weigh_rises(struct growth_judge *judge)
{
    g_autoptr(GArray) falling_sites = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t site = 0; judge->rising->len > 0 && site < judge->profile->sites->len; site++)
        if (mostly_falls(judge->profile, site))
            g_array_append_val(falling_sites, site);
    for (guint index = 0; index < judge->rising->len; index++) {
        struct judged *judged = &g_array_index(judge->rising, struct judged, index);
        judged->growth = growth_from(judge, judged, &judged->site, 1);
        if (judged->growth.bytes > 0 &&
            (is_table_of_a_cache(judge, judged) || takes_over(judged, falling_sites)))
            judged->growth = (struct heap_growth){0};
    }
}

struct growth_judge *growth_judge_new(const struct heap_profile *profile)
{
    struct growth_judge *judge = g_new0(struct growth_judge, 1);
    judge->profile = profile;
    judge->ranks = script_ranks_new(&profile->recording->interned);
    for (enum growth_measure measure = 0; measure < GROWTH_MEASURE_COUNT; measure++)
        growth_clock_init(&judge->clocks[measure], profile, measure);
    judge->has_ended = true;
    for (uint32_t index = 0; index < profile->recording->processes->len; index++)
        judge->has_ended &= !recording_counts_process(profile->recording, index) ||
                            !process_outlives_recording(recording_process(profile->recording, index)->ended);
    judge->rising = g_array_new(false, false, sizeof(struct judged));
    for (uint32_t site = 0; site < profile->sites->len; site++) {
        struct judged judged = find_rise(judge, &site, 1);
        if (judged.has_evidence)
            number_map_put(&judge->numbers, site, g_array_append_val(judge->rising, judged)->len);
        else if (judged.verdict.shape == CURVE_LEVELLED)
            judge->caches_full_at = MAX(judge->caches_full_at, judged.verdict.to->time);
    }
    count_unsettled_stacks(judge);
    weigh_rises(judge);
    return judge;
}

void growth_judge_free(struct growth_judge *judge)
{
    g_array_unref(judge->rising);
    number_map_deinit(&judge->numbers);
    g_free(judge->ranks);
    g_free(judge);
}

struct heap_growth growth_of_site(const struct growth_judge *judge, uint32_t site)
{
    uint32_t number = number_map_get(&judge->numbers, site);
    return number ? g_array_index(judge->rising, struct judged, number - 1).growth : (struct heap_growth){0};
}

void heap_growth_add(struct heap_growth *sum, struct heap_growth part)
{
    if (part.bytes == 0)
        return;
    struct heap_growth larger = part.bytes > sum->bytes ? part : *sum;
    larger.since = sum->bytes > 0 ? MIN(sum->since, part.since) : part.since;
    if (heap_growth_is_warning(*sum) || heap_growth_is_warning(part))
        larger.doubt = GROWTH_NO_DOUBT;
    larger.bytes = sum->bytes + part.bytes;
    larger.per_second = sum->per_second + part.per_second;
    *sum = larger;
}

struct heap_growth growth_of_sites(const struct growth_judge *judge, const uint32_t *sites, size_t count)
{
    struct heap_growth sum = {0};
    for (size_t index = 0; index < count; index++)
        heap_growth_add(&sum, growth_of_site(judge, sites[index]));
    if (count < 2)
        return sum;
    struct judged together = find_rise(judge, sites, count);
    if (together.has_evidence)
        together.growth = growth_from(judge, &together, sites, count);
    return together.growth.bytes > sum.bytes && !is_table_of_a_cache(judge, &together) ? together.growth
                                                                                       : sum;
}

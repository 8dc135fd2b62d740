#include "decoder/analysis/heap/heap_profile_build.h"

#include <math.h>

#include "decoder/analysis/heap/heap_reach_tally.h"
#include "decoder/analysis/heap/heap_replay.h"
#include "decoder/analysis/heap/heap_resident.h"
#include "decoder/analysis/heap/leak_classification.h"
#include "decoder/analysis/heap/suppressions.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"

enum { MIN_WORK_TO_SLICE = 32, CROWDED_SLICE_SHARE = 64 };

/* The part of the time asked for in which the processes ran: with --pid, that can be much less. */
static void set_span(struct heap_profile *profile, const struct heap_options *options)
{
    const struct recording *recording = profile->recording;
    uint64_t start = recording->duration_ns, end = 0;
    for (uint32_t index = 0; index < recording->processes->len; index++) {
        const struct process *process = recording_process(recording, index);
        if (!recording_counts_process(recording, index))
            continue;
        start = MIN(start, process->start_time);
        end = MAX(end, process->end_time ? process->end_time : recording->duration_ns);
        profile->events_from = MAX(profile->events_from, process->events_from);
    }
    start = MAX(start, options->from);
    profile->end_time = MAX(start, options->to ? MIN(options->to, end) : end);
    heap_timeline_init(&profile->timeline, start, profile->end_time);
}

/* Times are good to a millisecond, and slices to a 256th of the run, which leaves brief work with no shape.
 */
static bool work_is_crowded(const struct heap_timeline *timeline)
{
    double work = 0, crowded = 0, most = 0;
    for (uint32_t index = 0; index < timeline->slice_count; index++)
        work += heap_slice_work(&timeline->slices[index]);
    for (uint32_t index = 0; index < timeline->slice_count; index++) {
        double own = heap_slice_work(&timeline->slices[index]);
        crowded += own > work / CROWDED_SLICE_SHARE ? own : 0;
        most = MAX(most, own);
    }
    return crowded > work / 2 || most > work / 8;
}

static void slice_by_work(struct heap_profile *profile, struct heap_selection *selection, uint64_t work)
{
    struct heap_follower *follower = selection->options->follower;
    /* Work is counted in events, which are too few where a ring dropped them or began to sample. */
    bool is_uneven = profile->events_from ||
                     (profile->sample_interval && profile->sampled_from > profile->timeline.start_time);
    bool is_needed = work >= MIN_WORK_TO_SLICE && work_is_crowded(&profile->timeline);
    if (follower && is_uneven)
        g_clear_pointer(&follower->by_work, kept_replay_free);
    /* A follower cannot read the events again, and a long rest can make any work brief. */
    if (is_uneven || !(is_needed || follower))
        return;
    struct heap_profile *again = heap_profile_new(profile->recording, profile->symbols, profile->is_mappings);
    heap_timeline_init(&again->timeline, 0, work);
    /* Its timeline starts at 0, and the run's length decides which processes lived long. */
    again->end_time = profile->end_time - profile->timeline.start_time;
    if (follower)
        heap_replay_further(&follower->by_work, again, selection, true, work);
    else
        heap_replay(again, selection, true);
    if (is_needed && again->sites->len == profile->sites->len) {
        profile->by_work = again->timeline;
        again->timeline = (struct heap_timeline){0};
    }
    heap_profile_free(again);
}

static void forget_replays(struct heap_follower *follower)
{
    g_clear_pointer(&follower->by_time, kept_replay_free);
    g_clear_pointer(&follower->by_work, kept_replay_free);
}

void heap_follower_clear(struct heap_follower *follower)
{
    forget_replays(follower);
    bookmark_clear(&follower->bookmark);
}

static uint64_t replay_by_time(struct heap_profile *profile, struct heap_selection *selection)
{
    struct heap_follower *follower = selection->options->follower;
    if (!follower)
        return heap_replay(profile, selection, false);
    if (!follower->bookmark.is_set)
        forget_replays(follower);
    return heap_replay_further(&follower->by_time, profile, selection, false, profile->end_time);
}

/* Sums of estimates leave crumbs, and a window that starts inside a ring's summaries can leave less than 0.
 */
static void clamp_live_figures(struct heap_cost *cost)
{
    if (cost->live_blocks < 0.5 || cost->live_bytes < 0)
        cost->live_blocks = cost->live_bytes = cost->live_bytes_variance = 0;
    cost->handed_over_bytes = CLAMP(cost->handed_over_bytes, 0, cost->live_bytes);
    cost->at_exit_bytes = CLAMP(cost->at_exit_bytes, 0, cost->live_bytes);
}

/* Sampling that began late may have picked nothing yet, which must not make the totals look exact. */
static void allow_for_one_more_sample(struct heap_profile *profile)
{
    struct heap_cost *totals = &profile->totals;
    if (!profile->sample_interval || profile->sampled_from <= profile->timeline.start_time ||
        totals->bytes <= 0)
        return;
    double bytes = (double)profile->sample_interval, blocks = bytes * totals->allocations / totals->bytes;
    totals->allocations_variance += blocks * blocks;
    totals->bytes_variance += bytes * bytes;
    totals->live_bytes_variance += bytes * bytes;
}

static void add_up(struct heap_profile *profile, const struct heap_options *options)
{
    for (uint32_t site = 0; site < profile->sites->len; site++)
        clamp_live_figures(&heap_profile_site(profile, site)->cost);
    leak_classification_apply(profile, options->suppressions);
    heap_reach_finish(profile);

    double peak_bytes = profile->totals.peak_bytes;
    for (uint32_t index = 0; index < profile->sites->len; index++) {
        struct heap_site *site = heap_profile_site(profile, index);
        site->cost.running_bytes = CLAMP(site->cost.running_bytes, 0, site->cost.live_bytes);
        heap_cost_add(&profile->totals, &site->cost);
        profile->has_pools |= site->is_pool;
        if (profile->processes)
            heap_profile_process(profile, site->owner)->live_bytes += site->cost.live_bytes;
    }
    profile->totals.peak_bytes = peak_bytes;
    allow_for_one_more_sample(profile);
}

static void account_for_ring(struct heap_profile *profile, const struct heap_options *options)
{
    struct recording *recording = profile->recording;
    if (options->from >= profile->events_from)
        return;
    struct short_text since = units_duration((double)profile->events_from);
    if (profile->is_mappings)
        problems_add_loss(&recording->problems,
                          "the ring keeps no summary of mappings: those made before %s are missing",
                          since.text);
    else if (options->thread || options->min_size)
        problems_add_loss(
            &recording->problems,
            "the ring's summary knows no threads or block sizes: what was allocated before %s is left out",
            since.text);
    else if (options->from || (options->to && options->to < profile->events_from))
        problems_add_note(&recording->problems,
                          "before %s the ring has only summaries: the time asked for is rounded to them, and "
                          "live bytes are the gain in it",
                          since.text);
    if (profile->is_mappings || profile->is_narrowed || options->from || options->to)
        return;
    for (uint32_t index = 0; index < recording->processes->len; index++) {
        double earlier = (double)recording_process(recording, index)->earlier_peak_bytes;
        if (profile->processes)
            heap_profile_process(profile, index)->peak_bytes =
                MAX(heap_profile_process(profile, index)->peak_bytes, earlier);
        if (earlier > profile->totals.peak_bytes && recording_counts_process(recording, index)) {
            profile->totals.peak_bytes = earlier;
            profile->peak_was_dropped = true;
        }
    }
}

/* Totals need no names, unless a filter or a suppression picks stacks by them. */
static void require_names(const struct heap_profile *profile, const struct heap_options *options)
{
    if (!(options->filters && options->filters[0]) &&
        !(options->suppressions && options->suppressions->patterns->len > 0))
        return;
    const struct interned *interned = &profile->recording->interned;
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    for (uint32_t stack = 1; stack < interned->stacks->len; stack++) {
        const struct module *module =
            interned_location(interned, interned_stack(interned, stack).location)->module;
        if (module && g_hash_table_add(modules, (void *)module))
            symbols_require(profile->symbols, module, CONTENT_HEAP);
    }
}

static void note_tools(struct recording *recording)
{
    size_t count = 0;
    const char *command = NULL;
    for (uint32_t index = 0; index < recording->processes->len; index++) {
        const struct process *process = recording_process(recording, index);
        if (process->is_tool && process->ended != ENDED_EXEC && count++ == 0)
            command = process->command;
    }
    if (count == 0 || recording->focus)
        return;
    g_autofree char *program = g_strndup(command, strcspn(command, " "));
    g_autofree char *others =
        count > 1 ? g_strdup_printf(" and %s more", units_count((double)count - 1).text) : NULL;
    problems_add_note(&recording->problems,
                      "the heap is that of the project's processes, without %s%s. --pid shows any process.",
                      text_base_name(program), others ? others : "");
}

struct heap_profile *heap_profile_build(struct recording *recording, struct symbols *symbols,
                                        const struct heap_options *options, struct error *error)
{
    if (!recording_require(recording, options->mappings ? CONTENT_MAPPINGS : CONTENT_HEAP, error))
        return NULL;
    struct heap_profile *profile = heap_profile_new(recording, symbols, options->mappings);
    struct heap_selection selection;
    if (!heap_selection_init(&selection, profile, options, error)) {
        heap_profile_free(profile);
        return NULL;
    }
    profile->is_narrowed = options->thread || options->min_size || (options->filters && options->filters[0]);
    if (options->scans && !options->mappings && recording->contents & CONTENT_LEAKS)
        profile->reach = heap_reach_new();
    if (options->split == HEAP_SPLIT_PROCESS)
        profile->processes = g_array_new(false, true, sizeof(struct heap_process));
    recording->skips_tools = true;
    heap_resident_begin(profile, options);
    set_span(profile, options);
    slice_by_work(profile, &selection, replay_by_time(profile, &selection));
    heap_selection_deinit(&selection);
    profile->frames = g_new0(struct frames, recording->interned.locations->len);
    add_up(profile, options);
    account_for_ring(profile, options);
    heap_resident_finish(profile);
    recording->skips_tools = false;
    note_tools(recording);
    require_names(profile, options);
    if (options->filters && options->filters[0] && profile->sites->len == 0)
        problems_add_note(
            &recording->problems,
            "--filter %s left nothing. A glob must match a whole name: write '*part*' for a part of one.",
            options->filters[0]);
    else
        heap_note_unmatched_filters(profile, options->filters);
    return profile;
}

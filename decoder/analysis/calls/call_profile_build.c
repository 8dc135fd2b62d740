#include "decoder/analysis/calls/call_profile_build.h"

#include <math.h>

#include "decoder/analysis/calls/call_durations.h"
#include "decoder/analysis/calls/call_gaps.h"
#include "decoder/analysis/calls/call_settings_notes.h"
#include "decoder/analysis/calls/call_tree.h"
#include "decoder/analysis/calls/call_walk.h"
#include "decoder/base/compare.h"
#include "decoder/base/units.h"
#include "recorder/base/sample_weight.h"

struct tally {
    struct call_figures figures;
    uint64_t endings[CALL_ENDING_COUNT];
    struct call_durations durations;
    struct call_summary summary; /* `aborted` may pass below zero on the way */
    bool lacks_short_calls;
};

struct lane_state {
    GArray *depths; /* uint32_t: how many calls of each function are open */
    struct call_moment recent[CALL_RECENT_COUNT];
    size_t ended_count;
};

struct profiler {
    struct call_observer observer;
    struct call_profile *profile;
    struct call_options options;
    struct call_window window;
    struct call_functions functions;
    struct call_tree tree;
    GArray *tallies;     /* struct tally, by function */
    uint64_t *intervals; /* of sampling, by process */
    bool takes_summaries, has_summaries, has_estimates, was_too_deep;
};

static inline struct tally *tally_of(struct profiler *profiler, uint32_t function)
{
    if (G_UNLIKELY(function >= profiler->tallies->len))
        g_array_set_size(profiler->tallies, function + 1);
    return &g_array_index(profiler->tallies, struct tally, function);
}

static inline uint32_t *depth_of(struct call_lane *lane, uint32_t function)
{
    struct lane_state *state = lane->state;
    if (G_UNLIKELY(!state)) {
        lane->state = state = g_new0(struct lane_state, 1);
        state->depths = g_array_new(false, true, sizeof(uint32_t));
    }
    if (G_UNLIKELY(function >= state->depths->len))
        g_array_set_size(state->depths, function + 1);
    return &g_array_index(state->depths, uint32_t, function);
}

static struct call_edge *edge_of(const struct profiler *profiler, const struct open_call *call)
{
    return &g_array_index(profiler->profile->edges, struct call_edge, call->edge);
}

static uint32_t node_of(struct profiler *profiler, const struct call_lane *lane, const struct open_call *call)
{
    if (lane->depth == 1)
        return call_tree_node(&profiler->tree, 0, call->function);
    if (profiler->options.fold_recursion && call[-1].function == call->function)
        return call[-1].node;
    const struct open_call *parent = call - 1;
    if (lane->depth > CALL_TREE_MAX_DEPTH && !profiler->options.fold_recursion) {
        parent = &lane->calls[CALL_TREE_MAX_DEPTH - 2];
        profiler->was_too_deep = true;
    }
    return call_tree_node(&profiler->tree, parent->node, call->function);
}

static void begin(struct call_observer *observer, struct call_lane *lane, struct open_call *call)
{
    struct profiler *profiler = (struct profiler *)observer;
    const struct open_call *caller = lane->depth > 1 ? call - 1 : NULL;
    bool is_new = call->is_counted && !call->is_continued;
    tally_of(profiler, call->function)->figures.calls += is_new;
    ++*depth_of(lane, call->function);
    if (profiler->options.with_tree) {
        call->node = node_of(profiler, lane, call);
        call_tree_figures(&profiler->tree, call->node)->calls += is_new;
    }
    if (profiler->options.with_edges) {
        call->edge =
            call_tree_edge(&profiler->tree, caller ? caller->function : CALL_NO_FUNCTION, call->function);
        edge_of(profiler, call)->calls += is_new;
    }
}

static void end(struct call_observer *observer, struct call_lane *lane, struct open_call *call, uint64_t time,
                enum call_ending ending)
{
    struct profiler *profiler = (struct profiler *)observer;
    struct lane_state *state = lane->state;
    struct call_figures *figures = &g_array_index(profiler->tallies, struct tally, call->function).figures;
    uint64_t stretch_ns =
        call_window_clip(&profiler->window, time) - call_window_clip(&profiler->window, call->since);
    uint64_t self_ns = stretch_ns - call->children_ns;
    uint64_t total_ns = --g_array_index(state->depths, uint32_t, call->function) == 0 ? stretch_ns : 0;
    figures->self_ns += self_ns;
    figures->total_ns += total_ns;
    if (lane->depth > 1)
        call[-1].children_ns += stretch_ns;
    if (profiler->options.with_tree)
        call_tree_figures(&profiler->tree, call->node)->self_ns += self_ns;
    if (profiler->options.with_edges)
        edge_of(profiler, call)->total_ns += total_ns;
    if (ending != CALL_UNSEEN)
        state->recent[state->ended_count++ % CALL_RECENT_COUNT] =
            (struct call_moment){call->function, call->since, time - call->since};
}

static gint compare_entries(gconstpointer first, gconstpointer second)
{
    const struct aborted_call *a = first, *b = second;
    return COMPARE(a->call.start, b->call.start);
}

static void keep_first_aborted(const struct profiler *profiler)
{
    GArray *aborted = profiler->profile->aborted;
    g_array_sort(aborted, compare_entries);
    g_array_set_size(aborted, MIN(aborted->len, profiler->options.aborted_limit));
}

static void count_abort(struct profiler *profiler, const struct open_call *call, enum call_ending ending)
{
    if (profiler->options.with_tree)
        call_tree_figures(&profiler->tree, call->node)->aborted++;
    if (profiler->options.aborted_limit == 0)
        return;
    const struct aborted_call item = {
        {call->function, call->entered, call->earlier_ns}, call->thread, ending};
    if (g_array_append_val(profiler->profile->aborted, item)->len / 2 > profiler->options.aborted_limit)
        keep_first_aborted(profiler);
}

/* A summary counts as aborted each call that had not returned by its end; the events then tell better. */
static void conclude(struct call_observer *observer, const struct open_call *call, enum call_ending ending)
{
    struct profiler *profiler = (struct profiler *)observer;
    bool is_summarised = call->is_summarised && profiler->takes_summaries;
    if (!call->is_counted && !is_summarised)
        return;
    struct tally *tally = &g_array_index(profiler->tallies, struct tally, call->function);
    tally->endings[ending]++;
    if (is_summarised && ending != CALL_UNSEEN)
        tally->summary.max_ns = MAX(tally->summary.max_ns, call->earlier_ns);
    if (is_summarised)
        tally->summary.aborted--;
    else if (ending != CALL_UNSEEN)
        call_durations_add(&tally->durations, call->earlier_ns);
    if (G_UNLIKELY(call_ending_is_abort(ending)))
        count_abort(profiler, call, ending);
}

/* What the loop over a run reads for each step, kept in registers until a new function moves it. */
struct run_tables {
    const uint32_t *numbers; /* by location: the function's number + 1, or 0 */
    uint32_t location_count, function_count;
    struct tally *tallies;
    uint32_t *depths;
};

static struct run_tables tables_with(struct profiler *profiler, struct call_lane *lane, uint32_t location)
{
    uint32_t function = call_functions_number(&profiler->functions, location);
    tally_of(profiler, function);
    depth_of(lane, function);
    const GArray *numbers = profiler->functions.by_location,
                 *depths = ((struct lane_state *)lane->state)->depths;
    return (struct run_tables){(const uint32_t *)numbers->data, numbers->len, depths->len,
                               (struct tally *)profiler->tallies->data, (uint32_t *)depths->data};
}

/* `begin`, `end` and `conclude` for calls that are counted, return, and are in no tree. */
static void take_run(struct call_observer *observer, struct call_lane *lane, const struct call_step *steps,
                     size_t count)
{
    struct profiler *profiler = (struct profiler *)observer;
    struct run_tables tables = tables_with(profiler, lane, steps[0].location);
    struct lane_state *state = lane->state;
    struct open_call *first = lane->calls + lane->depth, *next = first;
    size_t ended_count = state->ended_count;
    /* Of the innermost call. Meanwhile each call's own field keeps its caller's. */
    uint64_t children_ns = lane->depth ? first[-1].children_ns : 0;
    for (const struct call_step *step = steps; step < steps + count; step++) {
        if (step->location) {
            if (G_UNLIKELY(step->location >= tables.location_count ||
                           tables.numbers[step->location] - 1 >= tables.function_count))
                tables = tables_with(profiler, lane, step->location);
            uint32_t function = next->function = tables.numbers[step->location] - 1;
            next->since = step->time;
            next++->children_ns = children_ns;
            children_ns = 0;
            tables.depths[function]++;
            continue;
        }
        const struct open_call *call = --next;
        const struct call_moment moment = {call->function, call->since, step->time - call->since};
        struct tally *tally = &tables.tallies[moment.function];
        tally->figures.calls++;
        tally->figures.self_ns += moment.duration_ns - children_ns;
        tally->figures.total_ns += moment.duration_ns & -(uint64_t)(--tables.depths[moment.function] == 0);
        tally->endings[CALL_RETURNED]++;
        call_durations_add(&tally->durations, moment.duration_ns);
        children_ns = call->children_ns + moment.duration_ns;
        state->recent[ended_count++ % CALL_RECENT_COUNT] = moment;
    }
    state->ended_count = ended_count;
    lane->depth = (size_t)(next - lane->calls);
    while (next > first) {
        uint64_t of_caller = (--next)->children_ns;
        next->children_ns = children_ns;
        children_ns = of_caller;
        tables.tallies[next->function].figures.calls++;
    }
    if (first > lane->calls)
        first[-1].children_ns = children_ns;
}

static void stray_exit(struct call_observer *observer, const struct call_lane *lane, uint32_t function)
{
    struct profiler *profiler = (struct profiler *)observer;
    if (recording_process(profiler->profile->recording, lane->process)->events_from)
        tally_of(profiler, function)->summary.aborted--;
}

static void closing(struct call_observer *observer, struct call_lane *lane, uint64_t time,
                    enum call_ending ending)
{
    const struct lane_state *state = lane->state;
    if (!state || (lane->depth == 0 && ending == CALL_THREAD_EXIT))
        return;
    struct call_thread thread = {.thread = lane->thread,
                                 .ending = ending,
                                 .open_calls = g_array_new(false, false, sizeof(struct call_moment)),
                                 .recent_count = MIN(state->ended_count, CALL_RECENT_COUNT)};
    for (const struct open_call *call = lane->calls; call < lane->calls + lane->depth; call++) {
        const struct call_moment moment = {call->function, call->entered, time - call->entered};
        g_array_append_val(thread.open_calls, moment);
    }
    for (size_t index = 0; index < thread.recent_count; index++)
        thread.recent[index] =
            state->recent[(state->ended_count - thread.recent_count + index) % CALL_RECENT_COUNT];
    g_array_append_val(((struct profiler *)observer)->profile->threads, thread);
}

static void release(struct call_observer *observer, struct call_lane *lane)
{
    (void)observer;
    struct lane_state *state = lane->state;
    if (state)
        g_array_unref(state->depths);
    g_free(state);
}

static void add_allocation(struct profiler *profiler, const struct call_lane *lane, const struct event *event)
{
    const struct open_call *call = &lane->calls[lane->depth - 1];
    /* Or all would be malloc's. */
    call -= lane->depth > 1 && call_functions_get(&profiler->functions, call->function)->is_library_call;
    uint64_t interval = profiler->intervals[event->process];
    double weight = sample_weight(event->size, interval);
    profiler->has_estimates |= interval > 0;
    struct call_figures *figures[] = {
        &tally_of(profiler, call->function)->figures,
        profiler->options.with_tree ? call_tree_figures(&profiler->tree, call->node) : NULL};
    for (size_t index = 0; index < G_N_ELEMENTS(figures) && figures[index]; index++) {
        figures[index]->allocations += (uint64_t)llround(weight);
        figures[index]->bytes += interval ? (uint64_t)llround(weight * (double)event->size) : event->size;
    }
}

static void add_summary(struct profiler *profiler, const struct event *event)
{
    const struct call_summary *part = event->call_summary;
    struct tally *tally = tally_of(profiler, call_functions_number(&profiler->functions, event->location));
    struct call_summary *sum = &tally->summary;
    profiler->has_summaries |= !part->short_calls;
    sum->was_untimed |= part->was_untimed;
    if (!profiler->takes_summaries) {
        profiler->profile->lacks_short_calls |= tally->lacks_short_calls |= part->short_calls > 0;
        return;
    }
    sum->calls += part->calls;
    sum->aborted += part->aborted;
    sum->total_ns += part->total_ns;
    sum->self_ns += part->self_ns;
    sum->max_ns = MAX(sum->max_ns, part->max_ns);
    sum->short_calls += part->short_calls;
}

static void observe_event(struct call_observer *observer, struct call_lane *lane, const struct event *event)
{
    struct profiler *profiler = (struct profiler *)observer;
    if (event->kind == EVENT_ALLOCATION && lane && lane->depth > 0 &&
        call_window_holds(&profiler->window, event->time))
        add_allocation(profiler, lane, event);
    else if (event->kind == EVENT_SAMPLING)
        profiler->intervals[event->process] = event->size;
    else if (event->kind == EVENT_CALL_SUMMARY)
        add_summary(profiler, event);
}

static uint64_t at_least_zero(uint64_t wrapped)
{
    return (int64_t)wrapped > 0 ? wrapped : 0;
}

/* The paths of summarised calls are gone, so the tree has them at its root. */
static void fold_summary(struct profiler *profiler, uint32_t function, struct tally *tally)
{
    const struct call_figures part = {.calls = at_least_zero(tally->summary.calls),
                                      .aborted = at_least_zero(tally->summary.aborted),
                                      .self_ns = at_least_zero(tally->summary.self_ns)};
    tally->endings[CALL_SUMMARISED] = part.aborted;
    tally->figures.calls += part.calls + tally->summary.short_calls;
    tally->figures.short_calls = tally->summary.short_calls;
    tally->figures.self_ns += part.self_ns;
    tally->figures.total_ns += MAX(at_least_zero(tally->summary.total_ns), part.self_ns);
    if (profiler->options.with_tree && (part.calls || part.self_ns))
        call_figures_add(call_tree_figures(&profiler->tree, call_tree_node(&profiler->tree, 0, function)),
                         &part);
}

/* 0 if it falls among the short calls, which come first in order of time. The calls that a ring has
 * summarised are taken to be like those that it has kept. */
static uint64_t percentile_of(const struct profiler *profiler, const struct tally *tally, unsigned percent)
{
    const struct call_durations *durations = &tally->durations;
    uint64_t shorter = tally->summary.short_calls,
             others = durations->count + at_least_zero(tally->summary.calls);
    if (!shorter)
        return tally->lacks_short_calls ? 0 : call_durations_percentile(durations, percent);
    uint64_t rank = ((shorter + others) * percent + 99) / 100;
    if (rank <= shorter)
        return 0;
    uint64_t ns = call_durations_at(
        durations, (uint64_t)ceil((double)(rank - shorter) * (double)durations->count / (double)others));
    return ns < profiler->profile->recording->settings.min_time_ns ? 0 : ns;
}

static uint64_t longest_of(const struct profiler *profiler, const struct tally *tally)
{
    uint64_t ns = MAX(tally->durations.max, tally->summary.max_ns);
    bool has_short = tally->summary.short_calls || tally->lacks_short_calls;
    return has_short && ns < profiler->profile->recording->settings.min_time_ns ? 0 : ns;
}

static void add_function(struct profiler *profiler, uint32_t number)
{
    struct call_profile *profile = profiler->profile;
    struct tally *tally = tally_of(profiler, number);
    fold_summary(profiler, number, tally);
    struct call_function function = {
        .definition = call_functions_get(&profiler->functions, number)->definition,
        .location = call_functions_get(&profiler->functions, number)->location,
        .figures = tally->figures,
        .timed_calls = tally->durations.count,
        .min_ns = percentile_of(profiler, tally, 0),
        .median_ns = percentile_of(profiler, tally, 50),
        .p99_ns = percentile_of(profiler, tally, 99),
        .max_ns = longest_of(profiler, tally),
        .lacks_long_calls =
            !tally->durations.count && 99 * at_least_zero(tally->summary.calls) > tally->summary.short_calls,
        .was_untimed = tally->summary.was_untimed,
    };
    for (enum call_ending ending = 0; ending < CALL_ENDING_COUNT; ending++) {
        function.endings[ending] = tally->endings[ending];
        function.figures.aborted += call_ending_is_abort(ending) ? tally->endings[ending] : 0;
    }
    call_durations_deinit(&tally->durations);
    call_figures_add(&profile->totals, &function.figures);
    profile->totals.total_ns = profile->totals.self_ns;
    g_array_append_val(profile->functions, function);
}

static void note_limits(const struct profiler *profiler)
{
    struct recording *recording = profiler->profile->recording;
    uint64_t events_from = 0;
    for (uint32_t process = 0; process < recording->processes->len; process++)
        events_from = MAX(events_from, recording_process(recording, process)->events_from);
    if (profiler->has_summaries && profiler->takes_summaries)
        problems_add_note(
            &recording->problems,
            "calls before %s are in the ring's summary: counts, times and max cover them, but callers, "
            "min, percentiles and allocations by function do not",
            units_duration((double)events_from).text);
    else if (profiler->has_summaries && profiler->window.from < events_from)
        problems_add_loss(
            &recording->problems,
            "calls before %s are left out: the ring's summary of them cannot be narrowed by time or "
            "thread",
            units_duration((double)events_from).text);
    if (profiler->has_estimates)
        problems_add_note(&recording->problems,
                          "allocations by function are estimates: the heap was sampled");
    if (profiler->tree.is_full)
        problems_add_note(&recording->problems,
                          "the call tree holds at most %d paths: later ones start again at its root",
                          CALL_TREE_MAX_NODES);
    if (profiler->was_too_deep)
        problems_add_note(&recording->problems, "calls nested more than %d deep are shown at that depth",
                          CALL_TREE_MAX_DEPTH);
}

struct call_profile *call_profile_build(struct recording *recording, struct symbols *symbols,
                                        const struct call_options *options)
{
    struct call_profile *profile = call_profile_new(recording, symbols);
    struct profiler profiler = {
        .observer = {begin, end, conclude, stray_exit, closing, release, observe_event, NULL},
        .profile = profile,
        .options = *options,
        .window = {.from = options->from, .to = options->to, .threads = options->threads},
        .tallies = g_array_new(false, true, sizeof(struct tally)),
        .intervals = g_new(uint64_t, recording->processes->len),
        .takes_summaries = !options->from && !options->to && !options->threads,
    };
    if (profiler.takes_summaries && !options->with_tree && !options->with_edges)
        profiler.observer.run = take_run;
    for (uint32_t process = 0; process < recording->processes->len; process++)
        profiler.intervals[process] = recording_process(recording, process)->sample_interval;
    call_functions_init(&profiler.functions, &recording->interned, symbols);
    call_tree_init(&profiler.tree, profile->nodes, profile->edges, options->with_tree);

    call_walk(recording, &profiler.functions, &profiler.window, &profiler.observer);

    for (uint32_t function = 0; function < profiler.functions.items->len; function++)
        add_function(&profiler, function);
    call_tree_finish(&profiler.tree);
    keep_first_aborted(&profiler);
    note_limits(&profiler);
    call_settings_note(profile);
    call_gaps_find(profile, profiler.takes_summaries);
    call_functions_deinit(&profiler.functions);
    g_array_unref(profiler.tallies);
    g_free(profiler.intervals);
    return profile;
}

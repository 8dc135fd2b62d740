#include "decoder/cli/page_input.h"

#include "decoder/analysis/calls/slow_suspects.h"
#include "decoder/analysis/diff/comparison_build.h"
#include "decoder/cli/calls_input.h"
#include "decoder/cli/coverage_flags.h"
#include "decoder/cli/profiles_input.h"

enum {
    SLOW_CALLS = 40,
    SLOW_CALLS_IN_PART = 10,
    /* Each function's slowest calls take two more readings, so a large recording gets one. */
    SLOW_FUNCTIONS = 4,
    LARGE_RECORDING_BYTES = 32 << 20,
    /* Coverage by process reads the debug information again for each. */
    MAX_LINES_BY_PROCESS = 250000,
};

struct analyst {
    struct page_contents *contents;
    const struct input *input;
    const struct arguments *arguments;
    struct profile_options options;
    const char *outlier; /* the function that `report` leads with, or NULL */
    struct error *error;
};

static bool is_windowed(const struct arguments *arguments)
{
    return arguments_has(arguments, "from") || arguments_has(arguments, "to") ||
           arguments_has(arguments, "thread");
}

static GPtrArray *slow_names(const struct analyst *analyst, const struct page_scope *scope)
{
    const char *const *asked = arguments_list(analyst->arguments, "slowest");
    if (*asked) {
        GPtrArray *names = g_ptr_array_new();
        for (; *asked; asked++)
            g_ptr_array_add(names, (void *)*asked);
        return names;
    }
    bool gets_one =
        !page_scope_is_whole(scope) || scopes_total_bytes(analyst->input->recording) > LARGE_RECORDING_BYTES;
    return slow_suspects(scope->profiles.calls, analyst->outlier, gets_one ? 1 : SLOW_FUNCTIONS);
}

static bool find_slow_calls(const struct analyst *analyst, struct page_scope *scope, const bool *threads)
{
    const struct call_profile *calls = scope->profiles.calls;
    struct call_window asked;
    if (!input_call_window(analyst->input, analyst->arguments, &asked, analyst->error))
        return false;
    struct call_window window = asked;
    window.threads = threads ? threads : asked.threads;
    problems_swap(&scope->slow_problems, &calls->recording->problems);
    g_autoptr(GPtrArray) names = slow_names(analyst, scope);
    for (guint index = 0; index < names->len; index++) {
        g_autoptr(GArray) chosen = call_profile_find(calls, names->pdata[index]);
        if (chosen->len == 0)
            continue;
        size_t limit = page_scope_is_whole(scope) ? SLOW_CALLS : SLOW_CALLS_IN_PART;
        struct page_slowest slowest = {names->pdata[index],
                                       call_slowest_build(calls, chosen, &window, limit, true)};
        g_array_append_val(scope->slowest, slowest);
    }
    if (calls->recording->contents & CONTENT_LIBCALLS)
        scope->waits = call_waits_build(calls, &window);
    problems_swap(&scope->slow_problems, &calls->recording->problems);
    input_call_window_deinit(&asked);
    return true;
}

static bool analyse_whole(struct analyst *analyst)
{
    struct page_scope *scope =
        page_contents_add_scope(analyst->contents, (struct scope_choice){NO_PROCESS, NO_THREAD});
    struct profiles *profiles = &scope->profiles;
    if (!profiles_init(profiles, analyst->input, analyst->arguments, &analyst->options, analyst->error))
        return false;
    heap_results_group(&profiles->heap, HEAP_BY_LINE);
    const char *const *asked = arguments_list(analyst->arguments, "slowest");
    if (!profiles->calls)
        return !*asked || recording_require(profiles->recording, CONTENT_CALLS, analyst->error);
    for (; *asked; asked++) {
        g_autoptr(GArray) found = input_find_functions(profiles->calls, *asked, analyst->error);
        if (!found)
            return false;
    }
    if (!is_windowed(analyst->arguments))
        profiles->outlier = call_outlier_find(profiles->calls);
    if (profiles->outlier.function)
        analyst->outlier = profiles->outlier.function->definition->function;
    return find_slow_calls(analyst, scope, NULL);
}

/* A thread is what --thread takes it for: every buffer of the process that has its id. */
static bool *threads_of(const struct recording *recording, struct scope_choice choice)
{
    bool *threads = g_new(bool, recording->threads->len);
    for (uint32_t index = 0; index < recording->threads->len; index++)
        threads[index] =
            recording_thread(recording, index)->process == choice.process &&
            recording_thread(recording, index)->tid == recording_thread(recording, choice.thread)->tid;
    return threads;
}

static bool analyse_part(const struct analyst *analyst, struct scope_choice choice, unsigned wanted)
{
    struct recording *recording = analyst->input->recording;
    struct page_scope *scope = page_contents_add_scope(analyst->contents, choice);
    bool is_thread = choice.thread != NO_THREAD;
    g_autofree char *tid =
        is_thread ? g_strdup_printf("%u", recording_thread(recording, choice.thread)->tid) : NULL;
    g_autofree bool *threads = is_thread ? threads_of(recording, choice) : NULL;
    struct profile_options options = analyst->options;
    options.wanted = is_thread ? wanted & ~(CONTENT_COVERAGE | CONTENT_SCRIPTS) : wanted;
    options.heap.thread = tid;
    options.calls.threads = threads;

    recording->focus = recording_process(recording, choice.process);
    problems_swap(&scope->problems, &recording->problems);
    bool is_done =
        profiles_init(&scope->profiles, analyst->input, analyst->arguments, &options, analyst->error);
    if (is_done)
        heap_results_group(&scope->profiles.heap, HEAP_BY_LINE);
    problems_swap(&scope->problems, &recording->problems);
    is_done = is_done && (!scope->profiles.calls || find_slow_calls(analyst, scope, threads));
    recording->focus = NULL;
    return is_done;
}

static bool rank_processes(const struct analyst *analyst)
{
    struct page_contents *contents = analyst->contents;
    const struct recording *recording = analyst->input->recording;
    if (page_contents_whole(contents)->heap.profile && recording->processes->len > 1 &&
        !(contents->by_process =
              input_heap_profile(analyst->input, analyst->arguments,
                                 &(struct heap_options){.split = HEAP_SPLIT_PROCESS}, analyst->error)))
        return false;
    contents->ranked_processes = scopes_rank_processes(recording, contents->by_process);
    return true;
}

static bool analyse_parts(const struct analyst *analyst)
{
    const struct recording *recording = analyst->input->recording;
    const struct profiles *whole = page_contents_whole(analyst->contents);
    bool with_threads = (whole->heap.profile || whole->calls) && !arguments_has(analyst->arguments, "thread");
    g_autoptr(GArray) choices = scopes_choose(recording, analyst->contents->ranked_processes, with_threads);
    for (guint index = 0; index < choices->len; index++) {
        bool has_coverage = whole->coverage && (index + 1) * whole->coverage->lines <= MAX_LINES_BY_PROCESS;
        if (!analyse_part(analyst, g_array_index(choices, struct scope_choice, index),
                          has_coverage ? CONTENT_ALL : CONTENT_ALL & ~CONTENT_COVERAGE))
            return false;
    }
    return true;
}

static bool compare_with(const struct analyst *analyst, const struct input *baseline)
{
    struct page_contents *contents = analyst->contents;
    struct profile_options options = analyst->options;
    options.wanted = baseline->recording->contents & analyst->input->recording->contents &
                     (CONTENT_HEAP | CONTENT_CALLS | CONTENT_COVERAGE);
    options.heap.survey = HEAP_SURVEY_NONE;
    if (!options.wanted)
        return error_set(analyst->error,
                         "nothing to compare: %s and %s must both have the heap, calls or coverage",
                         baseline->recording->name, analyst->input->recording->name);
    struct profiles *old = contents->baseline = g_new0(struct profiles, 1);
    const struct profiles *new = page_contents_whole(contents);
    if (!profiles_init(old, baseline, analyst->arguments, &options, analyst->error))
        return false;
    heap_results_group(&old->heap, HEAP_BY_LINE);
    if (old->heap.rows)
        contents->comparisons[COMPARE_HEAP] = compare_heap(old->heap.rows, new->heap.rows);
    if (old->calls)
        contents->comparisons[COMPARE_CALLS] = compare_calls(old->calls, new->calls);
    if (old->coverage)
        contents->comparisons[COMPARE_COVERAGE] = compare_coverage(old->coverage, new->coverage);
    return true;
}

bool page_input_analyse(struct page_contents *contents, const struct input *input,
                        const struct input *baseline, const struct arguments *arguments, struct error *error)
{
    struct analyst analyst = {contents,
                              input,
                              arguments,
                              {.wanted = CONTENT_ALL,
                               .heap = {.survey = HEAP_SURVEY_PAGES, .scans = SCANS_WANTED},
                               .calls = {.with_tree = true, .with_edges = true}},
                              .error = error};
    if (!coverage_flags_read(arguments, &analyst.options.coverage, error))
        return false;
    contents->source_maps = analyst.options.coverage.source_maps;
    /* Two runs have no process in common, so a comparison is of the whole of each. */
    return analyse_whole(&analyst) && rank_processes(&analyst) &&
           (baseline ? compare_with(&analyst, baseline) : analyse_parts(&analyst));
}

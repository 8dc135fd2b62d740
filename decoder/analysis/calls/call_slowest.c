/* Walks twice: to find each function's median call, and to compare the others with it. */
#include "decoder/analysis/calls/call_slowest.h"

#include "decoder/analysis/calls/call_durations.h"
#include "decoder/analysis/calls/waiting_imports.h"
#include "decoder/analysis/calls/watched_calls.h"
#include "decoder/base/compare.h"
#include "decoder/base/units.h"

enum {
    LEAST_CALLS_FOR_MEDIAN = 3,
    /* A cause this much quicker than the worst is not a main one; the second is for an unexplained one. */
    NEGLIGIBLE_FACTOR = 1000,
    NOISE_FACTOR = 50,
    TRIFLE_NS = 1000 * 1000,
    USUAL_FACTOR = 20, /* a function with this many calls for each slow one is usually quick */
    IMPORTS_SOUGHT = 32,
};

struct function_state {
    struct slowest_function result;
    struct call_durations durations;
    struct call_subtree median_call;
    uint64_t median_distance;
};

/* What makes two causes the same. It has no padding, so its bytes are the key. */
struct cause_key {
    const void *lock;
    uint32_t kind, wait_kind, function, caller;
};

struct cause_state {
    struct cause_group group;
    uint32_t last_thread;
    uint64_t last_start;
};

struct search {
    struct call_watcher watcher;
    struct call_slowest *result;
    struct function_state **functions; /* by the profile's index; NULL unless chosen */
    GHashTable *causes;                /* GBytes of a cause_key -> struct cause_state */
    GArray *twins;
    size_t limit;
    uint64_t least_kept_ns;
    bool was_cut;
};

static uint64_t duration_of(const struct slow_call *call)
{
    return slow_call_whole(call)->figures.total_ns;
}

static void consider_as_median(struct call_watcher *watcher, const struct open_call *call,
                               enum call_ending ending, struct call_subtree *tree)
{
    struct function_state *state = ((struct search *)watcher)->functions[call->function];
    uint64_t ns = call->earlier_ns, median_ns = state->result.median_ns;
    uint64_t distance = MAX(ns, median_ns) - MIN(ns, median_ns);
    if (ending == CALL_UNSEEN)
        return;
    call_durations_add(&state->durations, ns);
    if (distance >= state->median_distance)
        return;
    const struct call_subtree spare = state->median_call;
    state->median_call = *tree;
    state->median_distance = distance;
    *tree = spare;
}

static void find_medians(struct search *search, const GArray *chosen, const struct call_window *window)
{
    const struct call_profile *profile = search->result->profile;
    bool is_wanted = false;
    for (size_t index = 0; index < chosen->len; index++) {
        struct function_state *state = search->functions[g_array_index(chosen, uint32_t, index)];
        is_wanted |= state->result.median == MEDIAN_KNOWN;
        state->median_distance = UINT64_MAX;
    }
    search->watcher.take = consider_as_median;
    if (is_wanted)
        watched_calls_walk(profile->recording, window, &search->watcher);
}

/* The profile's median is of all calls, and here only the outermost count. */
static void settle_medians(struct search *search, const GArray *chosen, const struct call_window *window)
{
    find_medians(search, chosen, window);
    bool is_recursive = search->watcher.saw_recursion;
    for (size_t index = 0; index < chosen->len; index++) {
        struct function_state *state = search->functions[g_array_index(chosen, uint32_t, index)];
        if (state->result.median == MEDIAN_KNOWN && state->durations.count < LEAST_CALLS_FOR_MEDIAN)
            state->result = (struct slowest_function){state->result.function, .median = MEDIAN_NONE};
        else if (state->result.median == MEDIAN_KNOWN && is_recursive)
            state->result.median_ns = call_durations_percentile(&state->durations, 50);
    }
    if (is_recursive)
        find_medians(search, chosen, window);
    for (size_t index = 0; index < chosen->len; index++)
        call_subtree_finish(&search->functions[g_array_index(chosen, uint32_t, index)]->median_call);
}

static struct cause_state *state_of_cause(const struct search *search, const struct call_cause *cause)
{
    const struct call_wait *wait = &cause->wait;
    struct cause_key key = {wait->variable ? wait->variable : wait->site, cause->kind, wait->kind,
                            cause->function, cause->caller};
    /* Where a thread happened to be when it was stopped makes no difference. */
    if (cause->kind == CAUSE_WAIT && wait_is_imposed(wait->kind))
        key.function = key.caller = CALL_NO_FUNCTION;
    g_autoptr(GBytes) bytes = g_bytes_new(&key, sizeof key);
    struct cause_state *state = g_hash_table_lookup(search->causes, bytes);
    if (!state)
        g_hash_table_insert(search->causes, g_steal_pointer(&bytes), state = g_new0(struct cause_state, 1));
    return state;
}

/* Where the chosen functions call each other, one delay is counted once. */
static void count_cause(struct cause_state *state, const struct open_call *call, uint64_t lost_ns)
{
    if (state->group.calls && state->last_thread == call->thread && state->last_start >= call->entered)
        return;
    state->group.calls++;
    state->group.lost_ns += lost_ns;
    state->last_thread = call->thread;
    state->last_start = call->entered;
}

static gint compare_calls(gconstpointer first, gconstpointer second)
{
    const struct slow_call *a = *(struct slow_call *const *)first, *b = *(struct slow_call *const *)second;
    return duration_of(a) != duration_of(b) ? COMPARE(duration_of(b), duration_of(a))
                                            : COMPARE(a->start, b->start);
}

static void keep_slowest(struct search *search)
{
    GPtrArray *calls = search->result->calls;
    g_ptr_array_sort(calls, compare_calls);
    if (calls->len < search->limit)
        return;
    g_ptr_array_set_size(calls, (gint)search->limit);
    search->least_kept_ns = duration_of(calls->pdata[calls->len - 1]) + 1;
}

static void compare_with_median(struct call_watcher *watcher, const struct open_call *call,
                                enum call_ending ending, struct call_subtree *tree)
{
    struct search *search = (struct search *)watcher;
    struct function_state *function = search->functions[call->function];
    uint64_t ns = call_subtree_node(tree, 0)->figures.total_ns;
    bool is_slow = ns / SLOW_FACTOR >= function->result.median_ns, is_kept = ns >= search->least_kept_ns;
    function->result.slowest_ns = MAX(function->result.slowest_ns, ns);
    function->result.slow_calls += is_slow;
    if (!is_slow && !is_kept)
        return;
    call_subtree_finish(tree);
    search->was_cut |= tree->is_cut;
    const struct call_comparison comparison = {
        watcher->functions, tree, function->result.median == MEDIAN_KNOWN ? &function->median_call : NULL,
        search->twins};
    const struct call_cause cause = slow_call_find_cause(&comparison);
    struct cause_state *state = is_slow ? state_of_cause(search, &cause) : NULL;
    bool leads_cause = state && (!state->group.slowest || ns > duration_of(state->group.slowest));
    if (state)
        count_cause(state, call, ns - function->result.median_ns);
    if (!is_kept && !leads_cause)
        return;
    struct slow_call *slow = slow_call_new(&comparison, &cause, call, ending);
    slow->is_slow = is_slow;
    if (leads_cause) {
        g_clear_pointer(&state->group.slowest, slow_call_release);
        state->group.slowest = g_rc_box_acquire(slow);
    }
    g_ptr_array_add(search->result->calls, slow);
    if (search->result->calls->len >= 2 * search->limit)
        keep_slowest(search);
}

static gint compare_groups(gconstpointer first, gconstpointer second)
{
    return compare_calls(&((const struct cause_group *)first)->slowest,
                         &((const struct cause_group *)second)->slowest);
}

static void list_causes(struct search *search, bool with_each_cause)
{
    struct call_slowest *result = search->result;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, search->causes);
    for (gpointer state; g_hash_table_iter_next(&iterator, NULL, &state);)
        g_array_append_val(result->causes, ((struct cause_state *)state)->group);
    g_array_sort(result->causes, compare_groups);
    for (size_t rank = 0; rank < result->causes->len; rank++) {
        struct cause_group *group = &g_array_index(result->causes, struct cause_group, rank);
        const struct call_cause *cause = &group->slowest->cause;
        if (cause->kind == CAUSE_OWN_TIME && !result->has_library_calls && rank < IMPORTS_SOUGHT)
            group->import =
                waiting_import_of(result->profile->symbols,
                                  call_functions_location(search->watcher.functions, cause->function));
        bool is_usually_quick = cause->function < result->profile->functions->len &&
                                call_profile_function(result->profile, cause->function)->figures.calls >
                                    USUAL_FACTOR * group->calls;
        bool is_page_fault = cause->kind == CAUSE_WAIT && cause->wait.kind == WAIT_OTHER &&
                             call_functions_get(&result->numbered, cause->function)->is_own;
        group->is_unexplained =
            ((cause->kind == CAUSE_OWN_TIME && !group->import) || is_page_fault) && is_usually_quick;
        if (with_each_cause && !g_ptr_array_find(result->calls, group->slowest, NULL))
            g_ptr_array_add(result->calls, g_rc_box_acquire(group->slowest));
    }
}

static struct function_state *function_state_new(const struct call_profile *profile, uint32_t index)
{
    const struct call_function *function = call_profile_function(profile, index);
    struct function_state *state = g_new0(struct function_state, 1);
    state->result = (struct slowest_function){index, function->median_ns, .median = MEDIAN_KNOWN};
    if (call_function_is_below(function, function->median_ns))
        state->result = (struct slowest_function){index, profile->recording->settings.min_time_ns,
                                                  .median = MEDIAN_SHORT};
    else if (function->figures.calls < LEAST_CALLS_FOR_MEDIAN ||
             !call_function_knows(profile, function, function->median_ns))
        state->result = (struct slowest_function){index, .median = MEDIAN_NONE};
    call_subtree_init(&state->median_call);
    call_subtree_reset(&state->median_call, index);
    return state;
}

static gint compare_functions(gconstpointer first, gconstpointer second)
{
    return COMPARE(((const struct slowest_function *)second)->slowest_ns,
                   ((const struct slowest_function *)first)->slowest_ns);
}

static void list_functions(struct search *search, const GArray *chosen)
{
    for (size_t index = 0; index < chosen->len; index++) {
        struct function_state *state = search->functions[g_array_index(chosen, uint32_t, index)];
        g_array_append_val(search->result->functions, state->result);
        call_durations_deinit(&state->durations);
        call_subtree_deinit(&state->median_call);
        g_free(state);
    }
    g_array_sort(search->result->functions, compare_functions);
}

static void note_dropped_calls(const struct call_slowest *result)
{
    const struct call_profile *profile = result->profile;
    struct recording *recording = profile->recording;
    uint64_t events_from = recording_events_from(recording);
    if (!events_from)
        return;
    for (size_t rank = 0; rank < result->functions->len; rank++) {
        const struct slowest_function *seen =
            &g_array_index(result->functions, struct slowest_function, rank);
        const struct call_function *function = call_profile_function(profile, seen->function);
        const char *name = symbols_short_name(profile->symbols, function->definition->function);
        if (function->max_ns > seen->slowest_ns + seen->slowest_ns / 100) {
            problems_add_loss(&recording->problems,
                              "the slowest call of %s took %s, and the ring has dropped it: record with "
                              "--keep-slowest '%s'",
                              name, units_duration((double)function->max_ns).text, name);
            return;
        }
    }
    problems_add_note(
        &recording->problems,
        "of the calls before %s, only those that --keep-slowest kept are shown or counted as slow",
        units_duration((double)events_from).text);
}

static void note_limits(const struct search *search)
{
    const struct call_slowest *result = search->result;
    struct recording *recording = result->profile->recording;
    note_dropped_calls(result);

    if (search->watcher.saw_recursion)
        problems_add_note(&recording->problems, "a recursive call counts as part of the outermost one");
    if (search->was_cut)
        problems_add_note(
            &recording->problems,
            "a call's subtree holds %d paths, %d deep: further ones count as their callers' own time",
            SUBTREE_MAX_NODES, SUBTREE_MAX_DEPTH);
}

static void clear_group(gpointer group)
{
    slow_call_release(((struct cause_group *)group)->slowest);
}

struct call_slowest *call_slowest_build(const struct call_profile *profile, const GArray *chosen,
                                        const struct call_window *window, size_t limit, bool with_each_cause)
{
    struct call_slowest *result = g_new(struct call_slowest, 1);
    *result = (struct call_slowest){
        .profile = profile,
        .functions = g_array_new(false, false, sizeof(struct slowest_function)),
        .calls = g_ptr_array_new_with_free_func(slow_call_release),
        .causes = g_array_new(false, false, sizeof(struct cause_group)),
    };
    call_functions_init_like(&result->numbered, profile);
    result->has_library_calls = profile->recording->contents & CONTENT_LIBCALLS;
    g_array_set_clear_func(result->causes, clear_group);
    g_autofree bool *is_chosen = g_new0(bool, profile->functions->len);
    struct search search = {
        .watcher = {.functions = &result->numbered,
                    .is_watched = is_chosen,
                    .known_count = profile->functions->len},
        .result = result,
        .functions = g_new0(struct function_state *, profile->functions->len),
        .causes = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free),
        .twins = g_array_new(false, false, sizeof(uint32_t)),
        .limit = CLAMP(limit, 1, SLOWEST_MAX_CALLS),
    };
    for (size_t index = 0; index < chosen->len; index++) {
        uint32_t function = g_array_index(chosen, uint32_t, index);
        is_chosen[function] = true;
        search.functions[function] = function_state_new(profile, function);
    }

    settle_medians(&search, chosen, window);
    search.watcher.take = compare_with_median;
    struct call_window with_kept = *window;
    with_kept.with_kept = true;
    watched_calls_walk(profile->recording, &with_kept, &search.watcher);

    keep_slowest(&search);
    if (limit > SLOWEST_MAX_CALLS && result->calls->len == SLOWEST_MAX_CALLS)
        problems_add_note(&profile->recording->problems, "only the %d slowest calls are listed",
                          SLOWEST_MAX_CALLS);
    list_causes(&search, with_each_cause);
    list_functions(&search, chosen);
    note_limits(&search);
    g_hash_table_unref(search.causes);
    g_array_unref(search.twins);
    g_free(search.functions);
    return result;
}

void call_slowest_free(struct call_slowest *slowest)
{
    if (!slowest)
        return;
    g_array_unref(slowest->functions);
    g_ptr_array_unref(slowest->calls);
    g_array_unref(slowest->causes);
    call_functions_deinit(&slowest->numbered);
    g_free(slowest);
}

GPtrArray *call_slowest_main_causes(const struct call_slowest *slowest, size_t limit)
{
    const struct cause_group *groups = (const struct cause_group *)slowest->causes->data;
    size_t count = 0, explained = 0;
    for (; count < slowest->causes->len &&
           duration_of(groups[count].slowest) >= duration_of(groups[0].slowest) / NEGLIGIBLE_FACTOR;
         count++)
        explained += !groups[count].is_unexplained;
    size_t places = limit - MIN(explained, limit - 1);
    GPtrArray *main = g_ptr_array_new();
    for (size_t rank = 0; rank < count && main->len < limit; rank++) {
        bool is_noise = duration_of(groups[rank].slowest) < duration_of(groups[0].slowest) / NOISE_FACTOR;
        bool is_trifle = is_noise && duration_of(groups[rank].slowest) < TRIFLE_NS &&
                         groups[rank].lost_ns < groups[0].lost_ns / NOISE_FACTOR;
        if (is_trifle || (groups[rank].is_unexplained && (places == 0 || is_noise)))
            continue;
        places -= groups[rank].is_unexplained;
        g_ptr_array_add(main, (gpointer)&groups[rank]);
    }
    return main;
}

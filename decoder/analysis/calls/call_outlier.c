#include "decoder/analysis/calls/call_outlier.h"

#include "decoder/analysis/calls/idle_paths.h"
#include "decoder/analysis/heap/heap_frames.h"
#include "recorder/base/typed_text.h"

enum {
    LEAST_CALLS = 10,
    FAR_FACTOR = 10,
    FAVOUR = 4,
    LEAST_SLOW_NS = 2 * 1000 * 1000,
    LONGEST_START_NS = 1000 * 1000 * 1000,
    SMALL_PART = 10, /* a tenth */
};

struct suspect {
    struct call_outlier outlier;
    uint64_t least_slow_ns; /* 0 for a function that is no suspect */
    uint64_t first_calls;
    uint64_t last_call; /* as numbered among all calls */
    double squares;     /* of the times lost, so that the worst calls weigh most */
};

/* A call's `edge` says whether it is taken for start-up. */
struct lane_state {
    struct number_map paths; /* the nodes of the suspects that it has called */
    GArray *imposed;         /* uint64_t by position; may be short */
};

struct finder {
    struct call_observer observer;
    const struct call_profile *profile;
    struct idle_paths idle;
    struct suspect *suspects; /* by function */
    uint64_t calls;
};

static struct suspect *suspect_of(const struct finder *finder, uint32_t function)
{
    return function < finder->profile->functions->len && finder->suspects[function].least_slow_ns
               ? &finder->suspects[function]
               : NULL;
}

/* Of the first call that a thread is seen to make by one path. */
static bool is_start_up(const struct recording *recording, struct suspect *suspect,
                        const struct open_call *call)
{
    const struct thread *thread = recording_thread(recording, call->thread);
    const struct process *process = recording_process(recording, thread->process);
    /* Where some calls have no events, it may be the millionth. */
    if ((process->events_from || recording->settings.min_time_ns) &&
        call->entered > process->start_time +
                            MIN((process->end_time - process->start_time) / SMALL_PART, LONGEST_START_NS))
        return false;
    /* With a thread for each request, every call is a first. */
    return thread->tid == process->pid ||
           suspect->first_calls++ < suspect->outlier.function->figures.calls / SMALL_PART;
}

static void begin(struct call_observer *observer, struct call_lane *lane, struct open_call *call)
{
    struct finder *finder = (struct finder *)observer;
    struct suspect *suspect = suspect_of(finder, call->function);
    if (G_UNLIKELY(!lane->state)) {
        const struct lane_state state = {.imposed = g_array_new(false, true, sizeof(uint64_t))};
        lane->state = g_memdup2(&state, sizeof state);
    }
    idle_paths_begin(&finder->idle, lane, call);
    finder->calls++;
    if (!suspect || call->is_continued)
        return;
    suspect->last_call = finder->calls;

    struct number_map *paths = &((struct lane_state *)lane->state)->paths;
    if (number_map_get(paths, call->node))
        return;
    number_map_put(paths, call->node, 1);
    call->edge = is_start_up(finder->profile->recording, suspect, call);
}

static void add_imposed(const struct call_lane *lane, size_t depth, uint64_t ns)
{
    GArray *imposed = ((struct lane_state *)lane->state)->imposed;
    g_array_set_size(imposed, MAX(imposed->len, depth));
    g_array_index(imposed, uint64_t, depth - 1) += ns;
}

/* Passes them on to its caller. */
static uint64_t take_imposed(const struct call_lane *lane)
{
    GArray *imposed = ((struct lane_state *)lane->state)->imposed;
    if (imposed->len < lane->depth)
        return 0;
    uint64_t ns = g_array_index(imposed, uint64_t, lane->depth - 1);
    g_array_set_size(imposed, lane->depth - 1);
    if (lane->depth > 1)
        add_imposed(lane, lane->depth - 1, ns);
    return ns;
}

static void end(struct call_observer *observer, struct call_lane *lane, struct open_call *call, uint64_t time,
                enum call_ending ending)
{
    struct finder *finder = (struct finder *)observer;
    struct suspect *suspect = suspect_of(finder, call->function);
    uint64_t ns = time - call->since, imposed_ns = take_imposed(lane);
    (void)ending;
    idle_paths_end(&finder->idle, lane, call, time);
    if (!suspect || ns < suspect->least_slow_ns + imposed_ns || call->is_continued || call->edge)
        return;
    /* The outer calls of a recursion are always far above its median. */
    for (const struct open_call *outer = lane->calls; outer < call; outer++)
        if (outer->function == call->function) {
            suspect->least_slow_ns = 0;
            return;
        }
    struct call_outlier *outlier = &suspect->outlier;
    outlier->slow_calls++;
    uint64_t lost_ns = ns - imposed_ns - outlier->median_ns;
    outlier->lost_ns += lost_ns;
    suspect->squares += (double)lost_ns * (double)lost_ns;
    outlier->slowest_ns = MAX(outlier->slowest_ns, ns);
}

static void observe_wait(struct call_observer *observer, struct call_lane *lane, size_t depth,
                         const struct call_wait *wait)
{
    idle_paths_wait(&((struct finder *)observer)->idle, lane, depth, wait);
    if (depth > 0 && wait_is_imposed(wait->kind))
        add_imposed(lane, depth, wait->ns);
}

static void release(struct call_observer *observer, struct call_lane *lane)
{
    (void)observer;
    struct lane_state *state = lane->state;
    if (!state)
        return;
    number_map_deinit(&state->paths);
    g_array_unref(state->imposed);
    g_free(state);
}

static bool name_suspects(const struct finder *finder, const struct call_functions *functions)
{
    bool has_any = false;
    for (uint32_t index = 0; index < finder->profile->functions->len; index++) {
        const struct call_function *function = call_profile_function(finder->profile, index);
        uint64_t median_ns = call_function_is_below(function, function->median_ns)
                                 ? finder->profile->recording->settings.min_time_ns
                                 : function->median_ns;
        uint64_t least_slow_ns = MAX(FAR_FACTOR * median_ns, LEAST_SLOW_NS);
        if (function->figures.calls < LEAST_CALLS ||
            !call_function_knows(finder->profile, function, median_ns) || function->max_ns < least_slow_ns ||
            !call_functions_get(functions, index)->is_own)
            continue;
        finder->suspects[index] =
            (struct suspect){{function, .median_ns = median_ns}, .least_slow_ns = least_slow_ns};
        has_any = true;
    }
    return has_any;
}

static bool is_listed(const struct call_profile *profile, const struct frame *function, enum setting setting)
{
    const char *list = profile->recording->settings.text[setting];
    for (struct typed_glob glob; list && typed_next_glob(&list, &glob);) {
        g_autofree char *text = g_strndup(glob.text, glob.size);
        if (!glob.leaves_out && frame_function_matches(profile->symbols, function, text))
            return true;
    }
    return false;
}

bool call_function_is_request(const struct call_profile *profile, const struct frame *function)
{
    return is_listed(profile, function, SETTING_ARGUMENTS) ||
           is_listed(profile, function, SETTING_KEEP_SLOWEST);
}

/* One without a name tells the user little. */
static double weight_of(const struct call_profile *profile, const struct suspect *suspect)
{
    const struct frame *function = suspect->outlier.function->definition;
    bool is_request = call_function_is_request(profile, function);
    return suspect->squares * (is_request ? FAVOUR : 1) * (function->is_named ? FAVOUR : 1);
}

static struct call_outlier choose(const struct finder *finder, const bool *is_idle)
{
    struct call_outlier best = {0};
    double best_weight = 0;
    for (uint32_t index = 0; index < finder->profile->functions->len; index++) {
        const struct suspect *suspect = suspect_of(finder, index);
        if (!suspect || is_idle[index] || suspect->last_call < finder->calls / SMALL_PART)
            continue;
        /* In a near tie the first stays: a caller is met before its callees, and explains as much. */
        double weight = weight_of(finder->profile, suspect);
        if (weight > best_weight * 1.02) {
            best = suspect->outlier;
            best_weight = weight;
        }
    }
    return best;
}

struct call_outlier call_outlier_find(struct call_profile *profile)
{
    struct call_functions functions;
    call_functions_init_like(&functions, profile);
    struct finder finder = {.observer = {begin, end, .release = release},
                            .profile = profile,
                            .suspects = g_new0(struct suspect, profile->functions->len)};
    struct call_outlier outlier = {0};
    if (name_suspects(&finder, &functions) || profile->recording->contents & CONTENT_LIBCALLS) {
        idle_paths_init(&finder.idle, profile, &functions);
        wait_walk(profile->recording, &functions, &(struct call_window){.with_kept = true}, &finder.observer,
                  observe_wait);
        idle_paths_judge(&finder.idle);
        g_autofree bool *is_idle = idle_paths_functions(&finder.idle);
        outlier = choose(&finder, is_idle);
        for (uint32_t index = 0; index < profile->functions->len; index++)
            g_array_index(profile->functions, struct call_function, index).is_idle =
                is_idle[index] && call_functions_get(&functions, index)->is_library_call;
        idle_paths_deinit(&finder.idle);
    }
    g_free(finder.suspects);
    call_functions_deinit(&functions);
    return outlier;
}

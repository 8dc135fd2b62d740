#include "decoder/analysis/calls/watched_calls.h"

#include <math.h>

#include "recorder/base/sample_weight.h"

enum { MAX_OPEN_TREES = 1 << 16 };

/* It outlasts a suspension: the call's `edge` is its number in the pool, from 1. */
struct watched_call {
    struct call_subtree tree;
    size_t position; /* among its lane's calls */
};

struct lane_state {
    GPtrArray *watched; /* struct watched_call *, from the outermost */
    GPtrArray *values;  /* struct call_values * or NULL, by position; may be short */
};

struct watch {
    struct call_observer observer;
    struct call_watcher *watcher;
    struct recording *recording;
    GPtrArray *pool;     /* struct watched_call * */
    GArray *unused;      /* uint32_t: numbers in the pool */
    uint64_t *intervals; /* of sampling, by process */
};

static void free_watched(gpointer call)
{
    call_subtree_deinit(&((struct watched_call *)call)->tree);
    g_free(call);
}

static struct watched_call *watched_at(const struct lane_state *state, size_t index)
{
    return state->watched->pdata[index];
}

static bool is_recursive(const struct lane_state *state, uint32_t function)
{
    for (size_t index = 0; index < state->watched->len; index++)
        if (call_subtree_node(&watched_at(state, index)->tree, 0)->function == function)
            return true;
    return false;
}

static uint32_t take_from_pool(struct watch *watch)
{
    if (watch->unused->len) {
        uint32_t number = g_array_index(watch->unused, uint32_t, watch->unused->len - 1);
        g_array_set_size(watch->unused, watch->unused->len - 1);
        return number;
    }
    if (watch->pool->len == MAX_OPEN_TREES) {
        problems_add_loss(&watch->recording->problems,
                          "more than %d of these calls were open at once: further ones are not examined",
                          MAX_OPEN_TREES);
        return 0;
    }
    struct watched_call *call = g_new(struct watched_call, 1);
    call_subtree_init(&call->tree);
    g_ptr_array_add(watch->pool, call);
    return watch->pool->len;
}

static void start_watching(struct watch *watch, const struct lane_state *state, struct open_call *call)
{
    if (is_recursive(state, call->function))
        watch->watcher->saw_recursion = true;
    else if (call->is_counted && (call->edge = take_from_pool(watch)))
        call_subtree_reset(&((struct watched_call *)watch->pool->pdata[call->edge - 1])->tree,
                           call->function);
}

static void begin(struct call_observer *observer, struct call_lane *lane, struct open_call *call)
{
    struct watch *watch = (struct watch *)observer;
    if (G_UNLIKELY(!lane->state)) {
        const struct lane_state state = {g_ptr_array_new(),
                                         g_ptr_array_new_with_free_func((GDestroyNotify)call_values_free)};
        lane->state = g_memdup2(&state, sizeof state);
    }
    struct lane_state *state = lane->state;
    const struct call_watcher *watcher = watch->watcher;
    if (!call->is_continued && call->function < watcher->known_count && watcher->is_watched[call->function])
        start_watching(watch, state, call);
    if (call->edge) {
        struct watched_call *watched = watch->pool->pdata[call->edge - 1];
        watched->position = lane->depth - 1;
        g_ptr_array_add(state->watched, watched);
    }
    for (size_t index = 0; index < state->watched->len; index++)
        call_subtree_enter(&watched_at(state, index)->tree, call->function, !call->is_continued);
}

static void end(struct call_observer *observer, struct call_lane *lane, struct open_call *call, uint64_t time,
                enum call_ending ending)
{
    (void)observer;
    (void)ending;
    struct lane_state *state = lane->state;
    bool has_slot = lane->depth <= state->values->len;
    for (size_t index = 0; index < state->watched->len; index++)
        call_subtree_leave(&watched_at(state, index)->tree, time - call->since,
                           has_slot ? state->values->pdata[lane->depth - 1] : NULL);
    if (has_slot)
        g_ptr_array_set_size(state->values, (gint)lane->depth - 1);
    if (call->edge)
        g_ptr_array_set_size(state->watched, (gint)state->watched->len - 1);
}

static void conclude(struct call_observer *observer, const struct open_call *call, enum call_ending ending)
{
    struct watch *watch = (struct watch *)observer;
    if (!call->edge)
        return;
    struct watched_call *watched = watch->pool->pdata[call->edge - 1];
    watch->watcher->take(watch->watcher, call, ending, &watched->tree);
    g_array_append_val(watch->unused, call->edge);
}

static void add_allocation(const struct watch *watch, const struct lane_state *state,
                           const struct event *event)
{
    double weight = sample_weight(event->size, watch->intervals[event->process]);
    for (size_t index = 0; index < state->watched->len; index++)
        call_subtree_allocate(&watched_at(state, index)->tree, (uint64_t)llround(weight),
                              (uint64_t)llround(weight * (double)event->size));
}

static void observe_event(struct call_observer *observer, struct call_lane *lane, const struct event *event)
{
    struct watch *watch = (struct watch *)observer;
    struct lane_state *state = lane ? lane->state : NULL;
    if (event->kind == EVENT_SAMPLING)
        watch->intervals[event->process] = event->size;
    if (!state || !state->watched->len)
        return;
    if (event->kind == EVENT_ALLOCATION)
        add_allocation(watch, state, event);
    if (event->kind == EVENT_VALUES || event->kind == EVENT_ARGUMENT) {
        g_ptr_array_set_size(state->values, (gint)lane->depth);
        call_values_take((struct call_values **)&state->values->pdata[lane->depth - 1],
                         &watch->recording->interned, event);
    }
}

static void observe_wait(struct call_observer *observer, struct call_lane *lane, size_t depth,
                         const struct call_wait *wait)
{
    (void)observer;
    const struct lane_state *state = lane->state;
    for (size_t index = 0; state && index < state->watched->len; index++) {
        struct watched_call *watched = watched_at(state, index);
        if (watched->position < depth)
            call_subtree_wait(&watched->tree, depth - 1 - watched->position, wait);
    }
}

static void release(struct call_observer *observer, struct call_lane *lane)
{
    (void)observer;
    struct lane_state *state = lane->state;
    if (!state)
        return;
    g_ptr_array_unref(state->watched);
    g_ptr_array_unref(state->values);
    g_free(state);
}

void watched_calls_walk(struct recording *recording, const struct call_window *window,
                        struct call_watcher *watcher)
{
    struct watch watch = {
        .observer = {begin, end, conclude, .release = release, .event = observe_event},
        .watcher = watcher,
        .recording = recording,
        .pool = g_ptr_array_new_with_free_func(free_watched),
        .unused = g_array_new(false, false, sizeof(uint32_t)),
        .intervals = g_new(uint64_t, recording->processes->len),
    };
    for (uint32_t process = 0; process < recording->processes->len; process++)
        watch.intervals[process] = recording_process(recording, process)->sample_interval;
    wait_walk(recording, watcher->functions, window, &watch.observer, observe_wait);
    g_ptr_array_unref(watch.pool);
    g_array_unref(watch.unused);
    g_free(watch.intervals);
}

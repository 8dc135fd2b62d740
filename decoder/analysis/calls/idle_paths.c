#include "decoder/analysis/calls/idle_paths.h"

#include "decoder/analysis/calls/waiting_imports.h"

enum {
    LEAST_REPEATS = 3,
    LONGEST_PAGE_FAULT_NS = 1000 * 1000,
    LEAST_GUESSED_NS = 1000 * 1000, /* of own time, for a function's code to be searched */
    LONGEST_WORK_NS = 50 * 1000,    /* in the quickest call of a function that may wait */
};

struct path {
    uint64_t waited_ns; /* its own; once judged, with its callees' */
    uint64_t longest_ns;
    enum wait_kind kind; /* of the longest that is not imposed */
    const char *waits_in;
    uint32_t threads;      /* that entered its outermost call */
    uint32_t first_thread; /* of those; only for an outermost call */
    uint32_t depth;
    uint32_t own_depth, own_count; /* the program's own functions from the root to it, and from it inward */
    uint32_t step;                 /* the one that it is in, or 0 */
    bool is_opening;               /* it is the first thing that its step does */
    bool has_callee, is_idle;
    /* As a loop. Each is 0 if it has none. */
    uint32_t step_count, busiest_step;
    uint32_t fetching_step; /* the one that waits for work */
    uint32_t idle_depth;
};

static struct path *path_at(const struct idle_paths *idle, uint32_t node)
{
    return &g_array_index(idle->paths, struct path, node);
}

static const struct call_node *node_at(const struct idle_paths *idle, uint32_t node)
{
    return &g_array_index(idle->tree.nodes, struct call_node, node);
}

void idle_paths_init(struct idle_paths *idle, const struct call_profile *profile,
                     const struct call_functions *functions)
{
    *idle = (struct idle_paths){profile, functions, .paths = g_array_new(false, true, sizeof(struct path))};
    call_tree_init(&idle->tree, g_array_new(false, false, sizeof(struct call_node)), NULL, true);
    g_array_set_size(idle->paths, 1);
}

void idle_paths_deinit(struct idle_paths *idle)
{
    g_array_unref(idle->tree.nodes);
    g_array_unref(idle->paths);
    number_map_deinit(&idle->visitors);
}

void idle_paths_begin(struct idle_paths *idle, const struct call_lane *lane, struct open_call *call)
{
    if (lane->depth > 1 && call[-1].function == call->function)
        call->node = call[-1].node;
    else
        call->node = call_tree_node(&idle->tree, lane->depth > 1 ? call[-1].node : 0, call->function);
    call_tree_figures(&idle->tree, call->node)->calls += !call->is_continued;
    if (G_UNLIKELY(call->node >= idle->paths->len))
        g_array_set_size(idle->paths, call->node + 1);
    uint64_t visit = (uint64_t)lane->thread << 32 | call->node;
    if (lane->depth == 1 && !number_map_get(&idle->visitors, visit)) {
        number_map_put(&idle->visitors, visit, 1);
        if (path_at(idle, call->node)->threads++ == 0)
            path_at(idle, call->node)->first_thread = lane->thread;
    }
}

void idle_paths_end(struct idle_paths *idle, const struct call_lane *lane, struct open_call *call,
                    uint64_t time)
{
    call_tree_figures(&idle->tree, call->node)->self_ns += time - call->since - call->children_ns;
    if (lane->depth > 1)
        call[-1].children_ns += time - call->since;
}

uint32_t idle_paths_wait(struct idle_paths *idle, const struct call_lane *lane, size_t depth,
                         const struct call_wait *wait)
{
    uint32_t node = depth ? lane->calls[depth - 1].node : 0;
    struct path *path = path_at(idle, node);
    path->waited_ns += wait->ns;
    if (!wait_is_imposed(wait->kind) && wait->ns > path->longest_ns) {
        path->longest_ns = wait->ns;
        path->kind = wait->kind;
    }
    return node;
}

static const struct numbered_function *function_at(const struct idle_paths *idle, uint32_t node)
{
    return call_functions_get(idle->functions, node_at(idle, node)->function);
}

static const struct call_function *profiled(const struct idle_paths *idle, uint32_t node)
{
    static const struct call_function unknown;
    uint32_t function = node_at(idle, node)->function;
    return function < idle->profile->functions->len ? call_profile_function(idle->profile, function)
                                                    : &unknown;
}

/* On every path, and with those that left no events. */
static uint64_t all_calls(const struct idle_paths *idle, uint32_t node)
{
    return profiled(idle, node)->figures.calls;
}

static bool is_repeated(const struct idle_paths *idle, uint32_t node)
{
    return all_calls(idle, node) >= (uint64_t)LEAST_REPEATS * MAX(path_at(idle, node)->threads, 1);
}

/* On this very path, where all the calls that left no events may have been. */
static bool recurs(const struct idle_paths *idle, uint32_t node)
{
    return is_repeated(idle, node) &&
           node_at(idle, node)->figures.calls + profiled(idle, node)->figures.short_calls >= LEAST_REPEATS;
}

static uint64_t work_ns(const struct idle_paths *idle, uint32_t node)
{
    uint64_t total_ns = node_at(idle, node)->figures.total_ns;
    return total_ns - MIN(total_ns, path_at(idle, node)->waited_ns);
}

static void guess_waits(struct idle_paths *idle)
{
    g_autoptr(GHashTable) imports = g_hash_table_new(NULL, NULL);
    for (uint32_t node = 1; node < idle->paths->len; node++) {
        const struct call_node *counted = node_at(idle, node);
        const struct location *location = call_functions_location(idle->functions, counted->function);
        struct path *path = path_at(idle, node);
        if (counted->figures.self_ns < LEAST_GUESSED_NS)
            continue;
        if (!g_hash_table_contains(imports, location))
            g_hash_table_insert(imports, (gpointer)location,
                                (gpointer)waiting_import_of(idle->functions->symbols, location));
        if (!(path->waits_in = g_hash_table_lookup(imports, location)))
            continue;
        uint64_t least_ns = profiled(idle, node)->min_ns;
        uint64_t worked_ns = least_ns < LONGEST_WORK_NS ? least_ns * counted->figures.calls : 0;
        path->kind = wait_kind_of_function(path->waits_in);
        path->longest_ns = path->waited_ns =
            counted->figures.self_ns - MIN(worked_ns, counted->figures.self_ns);
    }
}

static void find_steps(struct idle_paths *idle)
{
    for (uint32_t node = idle->paths->len; node-- > 1;) {
        struct path *path = path_at(idle, node), *parent = path_at(idle, node_at(idle, node)->parent);
        path->own_count += function_at(idle, node)->is_own;
        parent->own_count += path->own_count;
        parent->waited_ns += path->waited_ns;
    }
    for (uint32_t node = 1; node < idle->paths->len; node++) {
        struct path *path = path_at(idle, node), *parent = path_at(idle, node_at(idle, node)->parent);
        path->threads = MAX(path->threads, parent->threads);
        path->depth = parent->depth + 1;
        path->own_depth = parent->own_depth + function_at(idle, node)->is_own;
        path->step = parent->step;
        path->is_opening = !parent->step || (parent->is_opening && !parent->has_callee);
        parent->has_callee |= path->own_count > 0;
        if (function_at(idle, node)->is_library_call)
            path->waits_in = function_at(idle, node)->definition->function;
        if (path->step || path->own_count == 0 || !is_repeated(idle, node))
            continue;
        path->step = node;
        if (!parent->step_count++ || work_ns(idle, node) > work_ns(idle, parent->busiest_step))
            parent->busiest_step = node;
    }
}

static bool is_input(const struct path *path)
{
    return path->kind == WAIT_IO || path->kind == WAIT_OTHER;
}

static bool may_wait_for_work(const struct path *path)
{
    if (path->kind == WAIT_IO)
        return path->waits_in && waiting_import_is_input(path->waits_in);
    return path->longest_ns > (path->kind == WAIT_OTHER ? LONGEST_PAGE_FAULT_NS : 0) &&
           path->kind != WAIT_LOCK;
}

/* The function that has the loop. */
static uint32_t loop_of(const struct idle_paths *idle, uint32_t node)
{
    if (path_at(idle, node)->step)
        return node_at(idle, path_at(idle, node)->step)->parent;
    while (node && !function_at(idle, node)->is_own)
        node = node_at(idle, node)->parent;
    return node;
}

/* Whether at least every other call of its step leads to it. */
static bool is_routine(const struct idle_paths *idle, uint32_t node)
{
    uint32_t step = path_at(idle, node)->step;
    for (; node != step; node = node_at(idle, node)->parent)
        if (2 * all_calls(idle, node) < all_calls(idle, step) ||
            2 * node_at(idle, node)->figures.calls < node_at(idle, step)->figures.calls)
            return false;
    return true;
}

static bool is_outside_work(const struct idle_paths *idle, uint32_t node)
{
    const struct path *path = path_at(idle, node), *loop = path_at(idle, loop_of(idle, node));
    return !path->step &&
           (loop->step_count || (!is_input(path) && (path->kind != WAIT_SLEEP || loop->own_depth <= 1)));
}

/* The root is every thread's, so two steps there need not be of one loop. */
static bool has_other_step(const struct idle_paths *idle, uint32_t step)
{
    if (node_at(idle, step)->parent)
        return path_at(idle, node_at(idle, step)->parent)->step_count > 1;
    for (uint32_t other = node_at(idle, 0)->first_child; other; other = node_at(idle, other)->next_sibling)
        if (other != step && path_at(idle, other)->step &&
            path_at(idle, other)->first_thread == path_at(idle, step)->first_thread)
            return true;
    return false;
}

/* Whether its step looks like one that only fetches work for another. */
static bool may_fetch(const struct idle_paths *idle, uint32_t node)
{
    const struct path *path = path_at(idle, node), *loop = path_at(idle, loop_of(idle, node));
    if (!path->step || !path->waits_in || !has_other_step(idle, path->step) ||
        (path->kind == WAIT_IO && !(path->is_opening && is_routine(idle, node))))
        return false;
    bool calls_nothing_else = path_at(idle, path->step)->own_count == path->own_depth - loop->own_depth;
    return (calls_nothing_else && path->kind != WAIT_SLEEP) ||
           work_ns(idle, loop->busiest_step) >= 2 * work_ns(idle, path->step);
}

static void find_fetching_steps(struct idle_paths *idle)
{
    for (uint32_t node = 1; node < idle->paths->len; node++) {
        const struct path *path = path_at(idle, node);
        uint32_t *fetching = &path_at(idle, loop_of(idle, node))->fetching_step;
        if (may_wait_for_work(path) && may_fetch(idle, node) &&
            (!*fetching || path_at(idle, path->step)->waited_ns > path_at(idle, *fetching)->waited_ns))
            *fetching = path->step;
    }
}

static bool opens_each_turn(const struct idle_paths *idle, uint32_t node)
{
    const struct path *path = path_at(idle, node);
    bool reads = is_input(path) && path->is_opening && function_at(idle, node)->is_library_call;
    return path->step && (path->kind == WAIT_POLL || path->kind == WAIT_CONDITION || reads) &&
           is_routine(idle, node);
}

void idle_paths_judge(struct idle_paths *idle)
{
    call_tree_finish(&idle->tree);
    if (!(idle->profile->recording->contents & CONTENT_LIBCALLS))
        guess_waits(idle);
    find_steps(idle);
    find_fetching_steps(idle);
    for (uint32_t node = 1; node < idle->paths->len; node++) {
        struct path *path = path_at(idle, node), *loop = path_at(idle, loop_of(idle, node));
        if (!may_wait_for_work(path))
            continue;
        path->is_idle =
            is_outside_work(idle, node) || (path->step == loop->fetching_step && may_fetch(idle, node));
        /* What waits for work goes before any wait inside the work, however deep it is. */
        uint32_t depth = path->is_idle ? 1 : path->depth;
        if (path->is_idle ? path->step || recurs(idle, node) : opens_each_turn(idle, node))
            loop->idle_depth = loop->idle_depth ? MIN(loop->idle_depth, depth) : depth;
    }
    for (uint32_t node = 1; node < idle->paths->len; node++) {
        struct path *path = path_at(idle, node);
        path->is_idle |= may_wait_for_work(path) && opens_each_turn(idle, node) &&
                         path->depth == path_at(idle, loop_of(idle, node))->idle_depth;
    }
}

bool idle_paths_is_idle(const struct idle_paths *idle, uint32_t node, enum wait_kind kind)
{
    if (kind == WAIT_LOCK || node == 0)
        return kind != WAIT_LOCK && kind != WAIT_PROCESSOR;
    return path_at(idle, node)->is_idle &&
           (kind != WAIT_PROCESSOR || function_at(idle, node)->is_library_call);
}

bool *idle_paths_functions(const struct idle_paths *idle)
{
    bool *holds = g_new0(bool, idle->functions->items->len);
    for (uint32_t node = 1; node < idle->paths->len; node++)
        for (uint32_t outer = path_at(idle, node)->is_idle ? node : 0; outer;
             outer = node_at(idle, outer)->parent)
            holds[node_at(idle, outer)->function] = true;
    return holds;
}

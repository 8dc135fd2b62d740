#include "decoder/analysis/calls/suspended_calls.h"

#include "decoder/base/compare.h"
#include "decoder/read/calls/call_details.h"

enum {
    MAX_SUSPENDED_CALLS = 1 << 21,
    MAX_EARLY_EXITS = 1 << 16,
    GROUP_SIZE = 256,          /* bounds each search */
    GROUPS_TRIED = 3,          /* on each side of an exit: the calls of one stack may be in several */
    MAX_FRAME_BYTES = 1 << 20, /* between the hooks of one instrumented call */
};

struct early_exit {
    struct event event;
    uint32_t function;
};

static gint compare_stack_pointers(gconstpointer a, gconstpointer b, gpointer unused)
{
    (void)unused;
    return COMPARE(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

static struct open_call *call_at(const struct suspended_group *group, size_t index)
{
    return &g_array_index(group->calls, struct open_call, index);
}

static uint64_t highest_stack_pointer(const struct suspended_group *group)
{
    return call_at(group, group->calls->len - 1)->stack_pointer;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static void conclude(const struct suspended_calls *suspended, const struct open_call *call,
                     enum call_ending ending)
{
    if (suspended->observer->conclude)
        suspended->observer->conclude(suspended->observer, call, ending);
}

static GArray *take_group(struct suspended_calls *suspended, struct suspended_group *group)
{
    GArray *calls = group->calls;
    suspended->count -= calls->len;
    g_tree_remove(suspended->groups, GSIZE_TO_POINTER(call_at(group, 0)->stack_pointer));
    return calls;
}

static void abandon(struct suspended_calls *suspended, struct suspended_group *group, bool unseen)
{
    g_autoptr(GArray) calls = take_group(suspended, group);
    for (size_t index = 0; index < calls->len; index++) {
        const struct open_call *call = &g_array_index(calls, struct open_call, index);
        conclude(suspended, call, unseen && call->ending == CALL_UNWOUND ? CALL_UNSEEN : call->ending);
    }
}

/* NULL stands for the end. */
static GTreeNode *node_before(const struct suspended_calls *suspended, GTreeNode *node)
{
    return node ? g_tree_node_previous(node) : g_tree_node_last(suspended->groups);
}

/* The last group that starts at or below the stack pointer, and the first that starts above. Either may be
 * NULL. */
static void find_neighbours(const struct suspended_calls *suspended, uint64_t stack_pointer,
                            struct suspended_group *found[2])
{
    GTreeNode *above = g_tree_upper_bound(suspended->groups, GSIZE_TO_POINTER(stack_pointer));
    GTreeNode *below = node_before(suspended, above);
    found[0] = below ? g_tree_node_value(below) : NULL;
    found[1] = above ? g_tree_node_value(above) : NULL;
}

void suspended_calls_init(struct suspended_calls *suspended, struct call_observer *observer)
{
    *suspended =
        (struct suspended_calls){.groups = g_tree_new_full(compare_stack_pointers, NULL, NULL, g_free),
                                 .early_exits = g_tree_new_full(compare_stack_pointers, NULL, NULL, g_free),
                                 .observer = observer};
}

void suspended_calls_deinit(struct suspended_calls *suspended, bool unseen)
{
    for (GTreeNode *node; (node = g_tree_node_first(suspended->groups));)
        abandon(suspended, g_tree_node_value(node), unseen);
    g_tree_unref(suspended->groups);
    g_tree_unref(suspended->early_exits);
}

bool call_is_ended_by(const struct open_call *call, const struct event *exit, uint32_t function)
{
    if (exit->detail != call->exit_match)
        return false;
    if (exit->detail == EXIT_AT_STACK_POINTER)
        return call->stack_pointer == exit->address;
    return call->function == function && distance(call->stack_pointer, exit->address) <= MAX_FRAME_BYTES;
}

void suspended_calls_note_exit(struct suspended_calls *suspended, const struct event *exit, uint32_t function)
{
    if (g_tree_nnodes(suspended->early_exits) >= MAX_EARLY_EXITS)
        return;
    struct early_exit noted = {*exit, function};
    g_tree_replace(suspended->early_exits, GSIZE_TO_POINTER(exit->address), g_memdup2(&noted, sizeof noted));
}

static bool take_early_exit(struct suspended_calls *suspended, const struct open_call *call, uint32_t thread)
{
    GTreeNode *node =
        g_tree_lower_bound(suspended->early_exits,
                           GSIZE_TO_POINTER(call->stack_pointer - MIN(call->stack_pointer, CALL_NEAR_BYTES)));
    for (; node; node = g_tree_node_next(node)) {
        const struct early_exit *exit = g_tree_node_value(node);
        if (distance(exit->event.address, call->stack_pointer) > CALL_NEAR_BYTES)
            break;
        if (exit->event.thread != thread && exit->event.time >= call->entered &&
            call_is_ended_by(call, &exit->event, exit->function))
            return g_tree_remove(suspended->early_exits, g_tree_node_key(node));
    }
    return false;
}

static struct suspended_group *group_for(struct suspended_calls *suspended, uint64_t stack_pointer,
                                         uint32_t thread, uint64_t time)
{
    for (struct suspended_group *neighbours[2];;) {
        find_neighbours(suspended, stack_pointer, neighbours);
        struct suspended_group *below = neighbours[0];
        if (!below)
            return NULL;
        size_t capacity = highest_stack_pointer(below) == stack_pointer
                              ? 2 * GROUP_SIZE
                              : GROUP_SIZE; /* inlined calls stay together */
        if (below->thread == thread && below->time == time &&
            stack_pointer - highest_stack_pointer(below) <= CALL_NEAR_BYTES && below->calls->len < capacity)
            return below;
        if (highest_stack_pointer(below) < stack_pointer)
            return NULL;
        abandon(suspended, below, false);
    }
}

void suspended_calls_add(struct suspended_calls *suspended, const struct open_call *call, uint32_t thread,
                         uint64_t time)
{
    if (take_early_exit(suspended, call, thread)) {
        conclude(suspended, call, CALL_RETURNED);
        return;
    }
    if (suspended->count >= MAX_SUSPENDED_CALLS)
        abandon(suspended, g_tree_node_value(g_tree_node_first(suspended->groups)), false);
    struct suspended_group *group = group_for(suspended, call->stack_pointer, thread, time);
    if (!group) {
        group = g_new(struct suspended_group, 1);
        *group = (struct suspended_group){time, thread, g_array_new(false, false, sizeof *call)};
        g_tree_insert(suspended->groups, GSIZE_TO_POINTER(call->stack_pointer), group);
    }
    g_array_append_val(group->calls, *call);
    suspended->count++;
}

/* Those inside the one at `index` stay: they were either abandoned or belong to a stack close by. */
static GArray *take_from(struct suspended_calls *suspended, struct suspended_group *group, size_t index)
{
    if (index == 0)
        return take_group(suspended, group);
    size_t count = group->calls->len - index;
    GArray *calls = g_array_sized_new(false, false, sizeof(struct open_call), count);
    g_array_append_vals(calls, call_at(group, index), count);
    g_array_set_size(group->calls, index);
    suspended->count -= count;
    return calls;
}

GArray *suspended_calls_take_caller(struct suspended_calls *suspended, uint64_t entry_stack_pointer)
{
    struct suspended_group *neighbours[2];
    find_neighbours(suspended, entry_stack_pointer, neighbours);
    for (size_t side = 0; side < 2; side++) {
        struct suspended_group *group = neighbours[side];
        if (!group || highest_stack_pointer(group) <= entry_stack_pointer)
            continue;
        size_t index = 0;
        while (call_at(group, index)->stack_pointer <= entry_stack_pointer)
            index++;
        /* A library call that switches stacks comes back by returning. Most, as longjmp, never do. */
        if (!call_at(group, index)->is_library_call &&
            call_at(group, index)->stack_pointer - entry_stack_pointer <= CALL_NEAR_BYTES)
            return take_from(suspended, group, index);
    }
    return NULL;
}

struct match {
    struct suspended_group *group;
    size_t index;
    uint64_t distance;
};

/* Calls return from the inside out, so of each group only the innermost that fits is a candidate. */
static void find_exited(GTreeNode *node, GTreeNode *(*step)(GTreeNode *), const struct event *exit,
                        uint32_t function, struct match *best)
{
    for (size_t tried = 0; node && tried < GROUPS_TRIED; tried++, node = step(node)) {
        struct suspended_group *group = g_tree_node_value(node);
        size_t index = 0;
        while (index < group->calls->len && !call_is_ended_by(call_at(group, index), exit, function))
            index++;
        if (index < group->calls->len &&
            distance(call_at(group, index)->stack_pointer, exit->address) < best->distance)
            *best =
                (struct match){group, index, distance(call_at(group, index)->stack_pointer, exit->address)};
    }
}

GArray *suspended_calls_take_exited(struct suspended_calls *suspended, const struct event *exit,
                                    uint32_t function)
{
    struct match best = {.distance = UINT64_MAX};
    GTreeNode *above = g_tree_upper_bound(suspended->groups, GSIZE_TO_POINTER(exit->address));
    find_exited(node_before(suspended, above), g_tree_node_previous, exit, function, &best);
    find_exited(above, g_tree_node_next, exit, function, &best);
    return best.group ? take_from(suspended, best.group, best.index) : NULL;
}

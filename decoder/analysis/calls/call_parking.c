#include "decoder/analysis/calls/call_parking.h"

#include "decoder/read/call_details.h"

enum {
    MAX_PARKED_CALLS = 1 << 21,
    MAX_EARLY_EXITS = 1 << 16,
    GROUP_SIZE = 256,          /* bounds each search */
    GROUPS_TRIED = 3,          /* on each side of an exit: the calls of one stack may be in several */
    MAX_FRAME_BYTES = 1 << 20, /* between the hooks of one instrumented call */
};

struct early_exit {
    struct event event;
    uint32_t function;
};

static gint compare_places(gconstpointer a, gconstpointer b, gpointer unused)
{
    (void)unused;
    return (GPOINTER_TO_SIZE(a) > GPOINTER_TO_SIZE(b)) - (GPOINTER_TO_SIZE(a) < GPOINTER_TO_SIZE(b));
}

static struct open_call *call_at(const struct parked_calls *group, size_t index)
{
    return &g_array_index(group->calls, struct open_call, index);
}

static uint64_t highest_place(const struct parked_calls *group)
{
    return call_at(group, group->calls->len - 1)->place;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static void settle(const struct call_parking *parking, const struct open_call *call, enum call_ending ending)
{
    if (parking->observer->settle)
        parking->observer->settle(parking->observer, call, ending);
}

static GArray *take_group(struct call_parking *parking, struct parked_calls *group)
{
    GArray *calls = group->calls;
    parking->count -= calls->len;
    g_tree_remove(parking->parked, GSIZE_TO_POINTER(call_at(group, 0)->place));
    return calls;
}

static void abandon(struct call_parking *parking, struct parked_calls *group, bool unseen)
{
    g_autoptr(GArray) calls = take_group(parking, group);
    for (size_t index = 0; index < calls->len; index++) {
        const struct open_call *call = &g_array_index(calls, struct open_call, index);
        settle(parking, call, unseen && call->ending == CALL_UNWOUND ? CALL_UNSEEN : call->ending);
    }
}

/* NULL stands for the end. */
static GTreeNode *node_before(const struct call_parking *parking, GTreeNode *node)
{
    return node ? g_tree_node_previous(node) : g_tree_node_last(parking->parked);
}

/* The last group that starts at or below the place, and the first that starts above. Either may be NULL. */
static void find_neighbours(const struct call_parking *parking, uint64_t place, struct parked_calls *found[2])
{
    GTreeNode *above = g_tree_upper_bound(parking->parked, GSIZE_TO_POINTER(place));
    GTreeNode *below = node_before(parking, above);
    found[0] = below ? g_tree_node_value(below) : NULL;
    found[1] = above ? g_tree_node_value(above) : NULL;
}

void call_parking_init(struct call_parking *parking, struct call_observer *observer)
{
    *parking = (struct call_parking){.parked = g_tree_new_full(compare_places, NULL, NULL, g_free),
                                     .early_exits = g_tree_new_full(compare_places, NULL, NULL, g_free),
                                     .observer = observer};
}

void call_parking_deinit(struct call_parking *parking, bool unseen)
{
    for (GTreeNode *node; (node = g_tree_node_first(parking->parked));)
        abandon(parking, g_tree_node_value(node), unseen);
    g_tree_unref(parking->parked);
    g_tree_unref(parking->early_exits);
}

bool call_is_ended_by(const struct open_call *call, const struct event *exit, uint32_t function)
{
    if (exit->detail != call->exit_match)
        return false;
    if (exit->detail == EXIT_AT_PLACE)
        return call->place == exit->address;
    return call->function == function && distance(call->place, exit->address) <= MAX_FRAME_BYTES;
}

void call_parking_note_exit(struct call_parking *parking, const struct event *exit, uint32_t function)
{
    if (g_tree_nnodes(parking->early_exits) >= MAX_EARLY_EXITS)
        return;
    struct early_exit noted = {*exit, function};
    g_tree_replace(parking->early_exits, GSIZE_TO_POINTER(exit->address), g_memdup2(&noted, sizeof noted));
}

static bool take_early_exit(struct call_parking *parking, const struct open_call *call, uint32_t thread)
{
    GTreeNode *node = g_tree_lower_bound(parking->early_exits,
                                         GSIZE_TO_POINTER(call->place - MIN(call->place, CALL_NEAR_BYTES)));
    for (; node; node = g_tree_node_next(node)) {
        const struct early_exit *exit = g_tree_node_value(node);
        if (distance(exit->event.address, call->place) > CALL_NEAR_BYTES)
            break;
        if (exit->event.thread != thread && exit->event.time >= call->entered &&
            call_is_ended_by(call, &exit->event, exit->function))
            return g_tree_remove(parking->early_exits, g_tree_node_key(node));
    }
    return false;
}

static struct parked_calls *group_for(struct call_parking *parking, uint64_t place, uint32_t thread,
                                      uint64_t time)
{
    for (struct parked_calls *neighbours[2];;) {
        find_neighbours(parking, place, neighbours);
        struct parked_calls *below = neighbours[0];
        if (!below)
            return NULL;
        size_t room =
            highest_place(below) == place ? 2 * GROUP_SIZE : GROUP_SIZE; /* inlined calls stay together */
        if (below->thread == thread && below->time == time &&
            place - highest_place(below) <= CALL_NEAR_BYTES && below->calls->len < room)
            return below;
        if (highest_place(below) < place)
            return NULL;
        abandon(parking, below, false);
    }
}

void call_parking_add(struct call_parking *parking, const struct open_call *call, uint32_t thread,
                      uint64_t time)
{
    if (take_early_exit(parking, call, thread)) {
        settle(parking, call, CALL_RETURNED);
        return;
    }
    if (parking->count >= MAX_PARKED_CALLS)
        abandon(parking, g_tree_node_value(g_tree_node_first(parking->parked)), false);
    struct parked_calls *group = group_for(parking, call->place, thread, time);
    if (!group) {
        group = g_new(struct parked_calls, 1);
        *group = (struct parked_calls){time, thread, g_array_new(false, false, sizeof *call)};
        g_tree_insert(parking->parked, GSIZE_TO_POINTER(call->place), group);
    }
    g_array_append_val(group->calls, *call);
    parking->count++;
}

/* Those inside the one at `index` stay: they were either abandoned or belong to a stack close by. */
static GArray *take_from(struct call_parking *parking, struct parked_calls *group, size_t index)
{
    if (index == 0)
        return take_group(parking, group);
    size_t count = group->calls->len - index;
    GArray *calls = g_array_sized_new(false, false, sizeof(struct open_call), count);
    g_array_append_vals(calls, call_at(group, index), count);
    g_array_set_size(group->calls, index);
    parking->count -= count;
    return calls;
}

GArray *call_parking_take_caller(struct call_parking *parking, uint64_t entry_place)
{
    struct parked_calls *neighbours[2];
    find_neighbours(parking, entry_place, neighbours);
    for (size_t side = 0; side < 2; side++) {
        struct parked_calls *group = neighbours[side];
        if (!group || highest_place(group) <= entry_place)
            continue;
        size_t index = 0;
        while (call_at(group, index)->place <= entry_place)
            index++;
        if (call_at(group, index)->place - entry_place <= CALL_NEAR_BYTES)
            return take_from(parking, group, index);
    }
    return NULL;
}

struct match {
    struct parked_calls *group;
    size_t index;
    uint64_t distance;
};

/* Calls return from the inside out, so of each group only the innermost that fits is a candidate. */
static void find_exited(GTreeNode *node, GTreeNode *(*step)(GTreeNode *), const struct event *exit,
                        uint32_t function, struct match *best)
{
    for (size_t tried = 0; node && tried < GROUPS_TRIED; tried++, node = step(node)) {
        struct parked_calls *group = g_tree_node_value(node);
        size_t index = 0;
        while (index < group->calls->len && !call_is_ended_by(call_at(group, index), exit, function))
            index++;
        if (index < group->calls->len &&
            distance(call_at(group, index)->place, exit->address) < best->distance)
            *best = (struct match){group, index, distance(call_at(group, index)->place, exit->address)};
    }
}

GArray *call_parking_take_exited(struct call_parking *parking, const struct event *exit, uint32_t function)
{
    struct match best = {.distance = UINT64_MAX};
    GTreeNode *above = g_tree_upper_bound(parking->parked, GSIZE_TO_POINTER(exit->address));
    find_exited(node_before(parking, above), g_tree_node_previous, exit, function, &best);
    find_exited(above, g_tree_node_next, exit, function, &best);
    return best.group ? take_from(parking, best.group, best.index) : NULL;
}

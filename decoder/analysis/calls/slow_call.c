#include "decoder/analysis/calls/slow_call.h"

#include <string.h>

#include "decoder/base/compare.h"

#define NO_TWIN UINT32_MAX

enum {
    MAX_PARTS = 48,
    NOISE_NS = 1000 * 1000, /* coming back to a processor, with cold caches, costs less than this */
};

static const struct subtree_node *node_at(const struct call_comparison *comparison, uint32_t index)
{
    return call_subtree_node(comparison->tree, index);
}

/* The median call's node at the same path; all zero if it has none. */
static const struct subtree_node *twin_of(const struct call_comparison *comparison, uint32_t index)
{
    static const struct subtree_node none;
    uint32_t twin = g_array_index(comparison->twins, uint32_t, index);
    return twin == NO_TWIN ? &none : call_subtree_node(comparison->median, twin);
}

static void find_twins(const struct call_comparison *comparison)
{
    uint32_t *twins = (uint32_t *)g_array_set_size(comparison->twins, comparison->tree->nodes->len)->data;
    twins[0] = comparison->median ? 0 : NO_TWIN;
    for (uint32_t index = 1; index < comparison->twins->len; index++) {
        const struct subtree_node *node = node_at(comparison, index);
        uint32_t parent = twins[node->parent];
        uint32_t twin = parent == NO_TWIN ? 0 : call_subtree_find(comparison->median, parent, node);
        twins[index] = twin ? twin : NO_TWIN;
    }
}

static uint64_t above(uint64_t ns, uint64_t base)
{
    return ns - MIN(ns, base);
}

/* Without imposed waits, so that a call's cause is the same on a loaded machine. */
static uint64_t extra_ns(const struct call_comparison *comparison, uint32_t index)
{
    const struct subtree_node *node = node_at(comparison, index), *twin = twin_of(comparison, index);
    return above(node->figures.total_ns - node->imposed_ns, twin->figures.total_ns - twin->imposed_ns);
}

/* The node of waits that explains the call, or 0. */
static uint32_t find_wait(const struct call_comparison *comparison)
{
    uint64_t extra = extra_ns(comparison, 0), sum = 0, most = 0;
    bool is_imposed = extra < NOISE_NS && extra < node_at(comparison, 0)->imposed_ns;
    uint32_t found = 0;
    for (uint32_t index = 1; index < comparison->tree->nodes->len; index++) {
        const struct subtree_node *node = node_at(comparison, index);
        uint64_t ns = !node->wait ? 0 : is_imposed ? node->imposed_ns : extra_ns(comparison, index);
        sum += ns;
        if (ns > most) {
            most = ns;
            found = index;
        }
    }
    return is_imposed || 2 * sum >= extra ? found : 0;
}

static uint32_t callee_with_most_extra(const struct call_comparison *comparison, uint32_t parent)
{
    uint32_t best = 0;
    for (uint32_t child = node_at(comparison, parent)->first_child; child;
         child = node_at(comparison, child)->next_sibling)
        if (!node_at(comparison, child)->wait &&
            (!best || extra_ns(comparison, child) > extra_ns(comparison, best)))
            best = child;
    return best;
}

/* Goes inward while one single call holds most of the extra time. */
static uint32_t find_call(const struct call_comparison *comparison)
{
    uint32_t index = 0;
    for (uint32_t child; (child = callee_with_most_extra(comparison, index)); index = child) {
        const struct subtree_node *node = node_at(comparison, child);
        uint64_t gross = above(node->figures.total_ns, twin_of(comparison, child)->figures.total_ns);
        if (2 * extra_ns(comparison, child) <= extra_ns(comparison, 0) ||
            node->longest_ns < gross - gross / 10)
            break;
    }
    return index;
}

static uint32_t own_caller(const struct call_comparison *comparison, uint32_t index)
{
    while (index > 0) {
        index = node_at(comparison, index)->parent;
        if (call_functions_get(comparison->functions, node_at(comparison, index)->function)->is_own)
            return node_at(comparison, index)->function;
    }
    return CALL_NO_FUNCTION;
}

static void find_way(const struct call_comparison *comparison, uint32_t index, struct call_cause *cause)
{
    for (; index > 0 && !twin_of(comparison, index)->figures.calls;
         index = node_at(comparison, index)->parent) {
        memmove(cause->way + 1, cause->way, sizeof cause->way - sizeof *cause->way);
        cause->way[0] = node_at(comparison, index)->function;
        cause->way_count += cause->way_count < CAUSE_MAX_WAY;
    }
}

struct call_cause slow_call_find_cause(const struct call_comparison *comparison)
{
    find_twins(comparison);
    uint32_t index = find_wait(comparison);
    index = index ? index : find_call(comparison);
    const struct subtree_node *node = node_at(comparison, index), *twin = twin_of(comparison, index);
    uint32_t call = node->wait ? node->parent : index;
    struct call_cause cause = {.kind = CAUSE_OWN_TIME,
                               .function = node_at(comparison, call)->function,
                               .caller = own_caller(comparison, call),

                               .figures = node->figures,
                               .median = twin->figures,
                               .imposed_ns = node_at(comparison, 0)->imposed_ns};
    uint32_t callee = callee_with_most_extra(comparison, index);
    if (node->wait) {
        cause.kind = CAUSE_WAIT;
        cause.wait = *node->wait;
    } else if (call_functions_location(comparison->functions, cause.function)->kind == LOCATION_INTERNAL) {
        cause.kind = CAUSE_NOT_KEPT;
    } else if (callee &&
               2 * above(node->figures.self_ns, twin->figures.self_ns) < extra_ns(comparison, index)) {
        cause.kind = CAUSE_CALLEES;
        cause.callee = node_at(comparison, callee)->function;
        cause.callee_figures = node_at(comparison, callee)->figures;
        cause.callee_median = twin_of(comparison, callee)->figures;
    }
    find_way(comparison, cause.kind == CAUSE_NOT_KEPT ? node->parent : call, &cause);
    return cause;
}

static void clear_part(gpointer item)
{
    struct call_part *part = item;
    call_values_free(part->values);
    g_free(part->wait);
}

static GArray *parts_new(void)
{
    GArray *parts = g_array_new(false, false, sizeof(struct call_part));
    g_array_set_clear_func(parts, clear_part);
    return parts;
}

static void add_part(GArray *parts, const struct call_comparison *comparison, uint32_t index, uint32_t depth)
{
    const struct subtree_node *node = node_at(comparison, index);
    const struct call_part part = {node->function,
                                   depth,
                                   node->figures,
                                   twin_of(comparison, index)->figures,
                                   call_values_copy(node->values),
                                   g_memdup2(node->wait, sizeof *node->wait)};
    g_array_append_val(parts, part);
}

/* It has a fiftieth of the call's own doing or a tenth of its whole time, a fifth of its allocations, or a
 * third of the median call's time. */
static bool matters(const struct call_comparison *comparison, uint32_t index)
{
    const struct subtree_node *node = node_at(comparison, index), *whole = node_at(comparison, 0);
    return 50 * (node->figures.total_ns - node->imposed_ns) > whole->figures.total_ns - whole->imposed_ns ||
           10 * node->figures.total_ns > whole->figures.total_ns ||
           5 * node->figures.allocations > whole->figures.allocations ||
           3 * twin_of(comparison, index)->figures.total_ns > twin_of(comparison, 0)->figures.total_ns;
}

static gint compare_longest_first(gconstpointer first, gconstpointer second, gpointer comparison)
{
    return COMPARE(node_at(comparison, *(const uint32_t *)second)->figures.total_ns,
                   node_at(comparison, *(const uint32_t *)first)->figures.total_ns);
}

static void add_parts(GArray *parts, const struct call_comparison *comparison, uint32_t index, uint32_t depth)
{
    add_part(parts, comparison, index, depth);
    g_autoptr(GArray) children = g_array_new(false, false, sizeof index);
    for (uint32_t child = node_at(comparison, index)->first_child; child;
         child = node_at(comparison, child)->next_sibling)
        if (matters(comparison, child))
            g_array_append_val(children, child);
    g_array_sort_with_data(children, compare_longest_first, (gpointer)comparison);
    for (size_t rank = 0; rank < children->len && parts->len < MAX_PARTS; rank++)
        add_parts(parts, comparison, g_array_index(children, uint32_t, rank), depth + 1);
}

static void add_path(GArray *path, const struct call_comparison *comparison)
{
    uint32_t longest = 0;
    do {
        add_part(path, comparison, longest, path->len);
        uint32_t child = node_at(comparison, longest)->first_child;
        for (longest = 0; child; child = node_at(comparison, child)->next_sibling)
            if (!node_at(comparison, child)->wait &&
                (!longest || node_at(comparison, child)->figures.total_ns >=
                                 node_at(comparison, longest)->figures.total_ns))
                longest = child;
    } while (longest);
}

static const struct call_wait *main_wait(const struct slow_call *call)
{
    if (call->cause.kind == CAUSE_WAIT)
        return &call->cause.wait;
    const struct call_wait *longest = NULL;
    for (size_t index = 0; index < call->parts->len; index++) {
        const struct call_wait *wait = g_array_index(call->parts, struct call_part, index).wait;
        if (wait && !wait_is_imposed(wait->kind) && (!longest || wait->ns > longest->ns))
            longest = wait;
    }
    return longest;
}

struct slow_call *slow_call_new(const struct call_comparison *comparison, const struct call_cause *cause,
                                const struct open_call *call, enum call_ending ending)
{
    struct slow_call *slow = g_rc_box_new(struct slow_call);
    *slow = (struct slow_call){call->thread, call->entered, ending,      false,
                               *cause,       parts_new(),   parts_new(), NULL};
    add_parts(slow->parts, comparison, 0, 0);
    add_path(slow->path, comparison);
    slow->wait = main_wait(slow);
    return slow;
}

static void clear_call(gpointer item)
{
    struct slow_call *call = item;
    g_array_unref(call->parts);
    g_array_unref(call->path);
}

void slow_call_release(gpointer call)
{
    g_rc_box_release_full(call, clear_call);
}

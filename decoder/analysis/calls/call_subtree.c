#include "decoder/analysis/calls/call_subtree.h"

static void clear_node(gpointer item)
{
    struct subtree_node *node = item;
    call_values_free(node->values);
    g_free(node->wait);
}

void call_subtree_init(struct call_subtree *tree)
{
    *tree = (struct call_subtree){.nodes = g_array_new(false, false, sizeof(struct subtree_node))};
    g_array_set_clear_func(tree->nodes, clear_node);
}

void call_subtree_deinit(struct call_subtree *tree)
{
    g_array_unref(tree->nodes);
    g_free(tree->open);
}

void call_subtree_reset(struct call_subtree *tree, uint32_t function)
{
    const struct subtree_node root = {.function = function};
    g_array_append_val(g_array_set_size(tree->nodes, 0), root);
    tree->is_cut = false;
}

uint32_t call_subtree_find(const struct call_subtree *tree, uint32_t parent, const struct subtree_node *like)
{
    uint32_t index = call_subtree_node(tree, parent)->first_child;
    for (const struct subtree_node *node; index; index = node->next_sibling) {
        node = call_subtree_node(tree, index);
        if (node->function == like->function && (!like->wait || node->wait->kind == like->wait->kind))
            break;
    }
    return index;
}

static uint32_t add_child(struct call_subtree *tree, uint32_t parent, uint32_t function)
{
    const struct subtree_node node = {
        .parent = parent, .next_sibling = call_subtree_node(tree, parent)->first_child, .function = function};
    uint32_t index = g_array_append_val(tree->nodes, node)->len - 1;
    return call_subtree_node(tree, parent)->first_child = index;
}

/* Moves it to the front, as the next call is often of the same function. */
static inline uint32_t find_callee(struct call_subtree *tree, uint32_t caller, uint32_t function)
{
    uint32_t *first = &call_subtree_node(tree, caller)->first_child;
    for (uint32_t *link = first, index; (index = *link);
         link = &call_subtree_node(tree, index)->next_sibling) {
        struct subtree_node *node = call_subtree_node(tree, index);
        if (node->function != function)
            continue;
        *link = node->next_sibling;
        node->next_sibling = *first;
        return *first = index;
    }
    return 0;
}

/* The caller's own node stands for a call that is folded into it, or that has no room. */
static inline uint32_t node_for(struct call_subtree *tree, uint32_t caller, uint32_t function)
{
    if (call_subtree_node(tree, caller)->function == function)
        return caller;
    uint32_t index = find_callee(tree, caller, function);
    if (index)
        return index;
    if (tree->nodes->len < SUBTREE_MAX_NODES && tree->depth < SUBTREE_MAX_DEPTH)
        return add_child(tree, caller, function);
    tree->is_cut = true;
    return caller;
}

void call_subtree_enter(struct call_subtree *tree, uint32_t function, bool is_new_call)
{
    uint32_t index = tree->depth ? node_for(tree, tree->open[tree->depth - 1], function) : 0;
    struct subtree_node *node = call_subtree_node(tree, index);
    node->figures.calls += is_new_call && node->function == function;
    if (G_UNLIKELY(tree->depth == tree->capacity)) {
        tree->capacity = MAX(2 * tree->capacity, 8);
        tree->open = g_renew(uint32_t, tree->open, tree->capacity);
    }
    tree->open[tree->depth++] = index;
}

void call_subtree_leave(struct call_subtree *tree, uint64_t ns, const struct call_values *values)
{
    uint32_t index = tree->open[--tree->depth];
    if (tree->depth > 0 && tree->open[tree->depth - 1] == index)
        return;
    struct subtree_node *node = call_subtree_node(tree, index);
    node->figures.total_ns += ns;
    if (values && (ns >= node->longest_ns || !node->values)) {
        call_values_free(node->values);
        node->values = call_values_copy(values);
    }
    node->longest_ns = MAX(node->longest_ns, ns);
}

void call_subtree_allocate(struct call_subtree *tree, uint64_t allocations, uint64_t bytes)
{
    struct call_figures *figures = &call_subtree_node(tree, tree->open[tree->depth - 1])->figures;
    figures->allocations += allocations;
    figures->bytes += bytes;
}

void call_subtree_wait(struct call_subtree *tree, size_t level, const struct call_wait *wait)
{
    struct call_wait copy = *wait;
    uint32_t parent = tree->open[level];
    uint32_t index =
        call_subtree_find(tree, parent, &(struct subtree_node){.function = CALL_NO_FUNCTION, .wait = &copy});
    if (!index) {
        index = add_child(tree, parent, CALL_NO_FUNCTION);
        call_subtree_node(tree, index)->wait = g_new(struct call_wait, 1);
    }
    struct subtree_node *node = call_subtree_node(tree, index);
    node->figures.calls++;
    node->figures.total_ns += wait->ns;
    node->imposed_ns += wait_is_imposed(wait->kind) ? wait->ns : 0;
    if (wait->ns >= node->longest_ns) {
        node->longest_ns = wait->ns;
        *node->wait = *wait;
    }
}

void call_subtree_finish(struct call_subtree *tree)
{
    for (uint32_t index = tree->nodes->len; index-- > 0;) {
        struct subtree_node *node = call_subtree_node(tree, index);
        struct subtree_node *parent = call_subtree_node(tree, node->parent);
        /* Up to here, `self_ns` has gathered the children's time. */
        node->figures.self_ns = node->figures.total_ns - MIN(node->figures.self_ns, node->figures.total_ns);
        node->imposed_ns = MIN(node->imposed_ns, node->figures.total_ns);
        if (index == 0)
            break;
        parent->figures.self_ns += node->figures.total_ns;
        parent->figures.allocations += node->figures.allocations;
        parent->figures.bytes += node->figures.bytes;
        parent->imposed_ns += node->imposed_ns;
    }
}

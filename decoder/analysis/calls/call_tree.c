#include "decoder/analysis/calls/call_tree.h"

#include "decoder/base/compare.h"

void call_tree_init(struct call_tree *tree, GArray *nodes, GArray *edges, bool with_nodes)
{
    *tree = (struct call_tree){.nodes = nodes, .edges = edges};
    const struct call_node root = {.function = CALL_NO_FUNCTION};
    if (with_nodes)
        g_array_append_val(nodes, root);
}

uint32_t call_tree_node(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    uint64_t key = (uint64_t)parent << 32 | function;
    uint32_t number = number_map_get(&tree->node_numbers, key);
    if (number)
        return number;
    if (parent && tree->nodes->len >= CALL_TREE_MAX_NODES) {
        tree->is_full = true;
        return call_tree_node(tree, 0, function);
    }
    const struct call_node node = {.parent = parent, .function = function};
    number = g_array_append_val(tree->nodes, node)->len - 1;
    number_map_put(&tree->node_numbers, key, number);
    return number;
}

uint32_t call_tree_edge(struct call_tree *tree, uint32_t caller, uint32_t callee)
{
    uint64_t key = (uint64_t)caller << 32 | callee;
    uint32_t stored = number_map_get(&tree->edge_numbers, key);
    if (!stored) {
        const struct call_edge edge = {.caller = caller, .callee = callee};
        stored = g_array_append_val(tree->edges, edge)->len;
        number_map_put(&tree->edge_numbers, key, stored);
    }
    return stored - 1;
}

static gint compare_smallest_first(gconstpointer a, gconstpointer b, gpointer tree)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    uint64_t first_ns = call_tree_figures(tree, first)->total_ns;
    uint64_t second_ns = call_tree_figures(tree, second)->total_ns;
    return first_ns != second_ns ? (first_ns > second_ns ? 1 : -1) : COMPARE(second, first);
}

void call_tree_finish(struct call_tree *tree)
{
    number_map_deinit(&tree->node_numbers);
    number_map_deinit(&tree->edge_numbers);
    struct call_node *nodes = (struct call_node *)tree->nodes->data;
    g_autoptr(GArray) order = g_array_sized_new(false, false, sizeof(uint32_t), tree->nodes->len);
    for (uint32_t number = tree->nodes->len; number-- > 1;) {
        nodes[number].figures.total_ns += nodes[number].figures.self_ns;
        nodes[nodes[number].parent].figures.total_ns += nodes[number].figures.total_ns;
        g_array_append_val(order, number);
    }
    g_array_sort_with_data(order, compare_smallest_first, tree);
    for (size_t rank = 0; rank < order->len; rank++) {
        uint32_t number = g_array_index(order, uint32_t, rank);
        nodes[number].next_sibling = nodes[nodes[number].parent].first_child;
        nodes[nodes[number].parent].first_child = number;
    }
}

#include "decoder/read/coverage/flow_graph.h"

#include "decoder/symbols/ranges.h"

struct flow_graph *flow_graph_new(void)
{
    struct flow_graph *graph = g_rc_box_new(struct flow_graph);
    graph->nodes = g_array_new(FALSE, FALSE, sizeof(struct flow_node));
    graph->edges = g_array_new(FALSE, FALSE, sizeof(struct flow_edge));
    return graph;
}

struct flow_graph *flow_graph_ref(struct flow_graph *graph)
{
    return g_rc_box_acquire(graph);
}

static void clear_graph(void *graph)
{
    g_array_unref(((struct flow_graph *)graph)->nodes);
    g_array_unref(((struct flow_graph *)graph)->edges);
}

void flow_graph_unref(void *graph)
{
    g_rc_box_release_full(graph, clear_graph);
}

static bool add_edges_in(struct flow_graph *graph)
{
    for (guint i = 0; i < graph->edges->len; i++) {
        const struct flow_edge *edge = &g_array_index(graph->edges, struct flow_edge, i);
        if (edge->to == FLOW_NOWHERE ? !edge->has_counter : edge->to >= graph->nodes->len)
            return false;
        if (edge->to != FLOW_NOWHERE && flow_node_at(graph, edge->to)->adds_edges_in)
            flow_node_at(graph, edge->to)->count += edge->count;
    }
    return true;
}

static uint64_t count_of(const struct flow_graph *graph, const struct flow_edge *edge)
{
    return edge->has_counter ? edge->count : flow_node_at(graph, edge->to)->count;
}

/* An edge with no counter leads to a later block here, so going backward finds that one complete. */
static bool add_edges_out(struct flow_graph *graph)
{
    for (guint i = graph->nodes->len; i-- > 0;) {
        struct flow_node *node = flow_node_at(graph, i);
        for (uint32_t k = 0; node->adds_edges_out && k < node->edge_count; k++) {
            const struct flow_edge *edge = flow_edge_of(graph, node, k);
            if (!edge->has_counter && edge->to <= i)
                return false;
            node->count += count_of(graph, edge);
        }
    }
    return true;
}

bool flow_graph_add_up(struct flow_graph *graph)
{
    if (!add_edges_in(graph) || !add_edges_out(graph))
        return false;
    for (guint i = 0; i < graph->nodes->len; i++) {
        const struct flow_node *node = flow_node_at(graph, i);
        for (uint32_t k = 0; flow_node_chooses(node) && k < node->edge_count; k++)
            flow_edge_of(graph, node, k)->count = count_of(graph, flow_edge_of(graph, node, k));
    }
    return true;
}

void flow_graph_keep_only(struct flow_graph *graph, const GArray *blocks)
{
    for (guint i = 0; i < graph->nodes->len; i++) {
        struct flow_node *node = flow_node_at(graph, i);
        if (flow_node_chooses(node) &&
            addresses_up_to(blocks, node->address) == addresses_up_to(blocks, node->address - 1))
            node->way = WAY_UNCOUNTED;
    }
}

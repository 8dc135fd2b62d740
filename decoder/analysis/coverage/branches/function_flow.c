#include "decoder/analysis/coverage/branches/function_flow.h"

#include "decoder/analysis/coverage/branches/source_tokens.h"
#include "recorder/base/callee_role.h"

uint32_t function_flow_jump_target(const struct function_flow *flow, uint32_t index)
{
    const struct flow_node *node = flow_node_at(flow->graph, index);
    bool is_jump =
        node->shape == SHAPE_BARE && node->way == WAY_ONWARD && node->edge_count == 1 && !node->ends_in_call;
    return is_jump ? flow_edge_of(flow->graph, node, 0)->to : FLOW_NOWHERE;
}

enum callee_role function_flow_role(const struct function_flow *flow, uint32_t index)
{
    const struct flow_node *node = flow_node_at(flow->graph, index);
    const char *symbol = node->callee ? symbol_table_find(flow->symbols, node->callee) : NULL;
    return symbol ? callee_role_of(symbol) : node->role;
}

const struct line_row *function_flow_last_row(const struct function_flow *flow, uint32_t index)
{
    const struct flow_node *node = flow_node_at(flow->graph, index);
    const struct line_row *row = unit_row(flow->unit, node->address + node->size - 1);
    while (row && !row->line)
        row = row->address > node->address ? unit_row(flow->unit, row->address - 1) : NULL;
    return row;
}

const struct scope *function_flow_inlined_call(const struct function_flow *flow, uint32_t index,
                                               const struct scope *caller)
{
    if (!caller || !function_flow_has(flow, index))
        return NULL;
    const struct flow_node *node = flow_node_at(flow->graph, index);
    const struct scope *scope = unit_innermost_scope(flow->unit, node->address + node->size - 1);
    while (scope && unit_parent_scope(flow->unit, scope) != caller)
        scope = unit_parent_scope(flow->unit, scope);
    return scope;
}

/* The edge after a call that never returns leads to whatever was placed next. */
static bool is_real_edge(const struct function_flow *flow, uint32_t from, uint32_t to)
{
    return function_flow_has(flow, to) && (!flow_node_at(flow->graph, from)->ends_in_call ||
                                           (!flow_node_at(flow->graph, to)->is_landing &&
                                            function_flow_role(flow, from) != ROLE_FAILED_CHECK));
}

static void count_ways_in(struct function_flow *flow)
{
    for (uint32_t i = flow->first; i < flow->end; i++) {
        const struct flow_node *node = flow_node_at(flow->graph, i);
        for (uint32_t k = 0; k < node->edge_count; k++) {
            uint32_t to = flow_edge_of(flow->graph, node, k)->to;
            if (is_real_edge(flow, i, to))
                flow->facts[to - flow->first].ways_in++;
        }
    }
}

/* A block that no edge leads to is the target of a computed goto or of a table that is not known. */
static bool starts_ordinary_code(const struct function_flow *flow, uint32_t index)
{
    return index == flow->first || function_flow_role(flow, index - 1) == ROLE_CATCH ||
           (!function_flow_facts(flow, index)->ways_in && !flow_node_at(flow->graph, index)->is_landing);
}

static void find_ordinary_code(struct function_flow *flow)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    bool has_landing = false;
    for (uint32_t i = flow->first; i < flow->end; i++) {
        has_landing |= flow_node_at(flow->graph, i)->is_landing;
        if (starts_ordinary_code(flow, i))
            g_array_append_val(pending, i);
    }
    for (uint32_t i = flow->first; i < flow->end; i++)
        flow->facts[i - flow->first].is_ordinary = !has_landing;
    for (guint next = 0; next < pending->len; next++) {
        uint32_t index = g_array_index(pending, uint32_t, next);
        const struct flow_node *node = flow_node_at(flow->graph, index);
        if (function_flow_facts(flow, index)->is_ordinary)
            continue;
        flow->facts[index - flow->first].is_ordinary = true;
        for (uint32_t k = 0; k < node->edge_count; k++)
            if (is_real_edge(flow, index, flow_edge_of(flow->graph, node, k)->to))
                g_array_append_val(pending, flow_edge_of(flow->graph, node, k)->to);
    }
}

bool function_flow_init(struct function_flow *flow, const struct flow_graph *graph, const struct unit *unit,
                        const struct symbol_table *symbols, const struct scope *scope)
{
    uint32_t end = (uint32_t)addresses_up_to(graph->nodes, scope->entry), first = end - 1;
    if (end == 0 || flow_node_at(graph, first)->address != scope->entry)
        return false;
    while (end < graph->nodes->len &&
           flow_node_at(graph, end)->function == flow_node_at(graph, first)->function)
        end++;
    const char *file = scope->function->file;
    *flow = (struct function_flow){graph,
                                   unit,
                                   symbols,
                                   first,
                                   end,
                                   file && source_language_of(file) == LANGUAGE_RUST,
                                   g_new0(struct block_facts, end - first)};
    count_ways_in(flow);
    find_ordinary_code(flow);
    return true;
}

void function_flow_deinit(struct function_flow *flow)
{
    g_free(flow->facts);
}

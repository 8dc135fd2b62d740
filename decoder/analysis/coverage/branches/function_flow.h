/* One unoptimised function's blocks, beside what its line table and its callees say of them. */
#ifndef DECODER_ANALYSIS_COVERAGE_BRANCHES_FUNCTION_FLOW_H
#define DECODER_ANALYSIS_COVERAGE_BRANCHES_FUNCTION_FLOW_H

#include "decoder/read/coverage/flow_graph.h"
#include "decoder/symbols/module_symbols.h"

struct block_facts {
    uint32_t ways_in;
    bool is_ordinary; /* it can run with no exception on its way, or in a catch clause */
};

struct function_flow {
    const struct flow_graph *graph;
    const struct unit *unit;
    const struct symbol_table *symbols;
    uint32_t first, end; /* its nodes */
    bool is_rust;
    struct block_facts *facts;
};

/* False if the graph has no function that starts at the scope's entry. Then there is nothing to deinit. */
bool function_flow_init(struct function_flow *flow, const struct flow_graph *graph, const struct unit *unit,
                        const struct symbol_table *symbols, const struct scope *scope);
void function_flow_deinit(struct function_flow *flow);

static inline bool function_flow_has(const struct function_flow *flow, uint32_t node)
{
    return node >= flow->first && node < flow->end;
}

static inline const struct block_facts *function_flow_facts(const struct function_flow *flow, uint32_t node)
{
    return &flow->facts[node - flow->first];
}

/* Where the node's one edge leads if it is nothing but a jump, else FLOW_NOWHERE. */
uint32_t function_flow_jump_target(const struct function_flow *flow, uint32_t node);

/* Of the function that the node calls at its end. */
enum callee_role function_flow_role(const struct function_flow *flow, uint32_t node);

/* The row of the node's last instruction, or of the nearest one before it in the node that has a line. May be
 * NULL. */
const struct line_row *function_flow_last_row(const struct function_flow *flow, uint32_t node);

/* The function that was inlined into `caller` and holds the node's last instruction, or NULL. */
const struct scope *function_flow_inlined_call(const struct function_flow *flow, uint32_t node,
                                               const struct scope *caller);

static inline bool rows_share_position(const struct line_row *a, const struct line_row *b)
{
    return a && b && a->file == b->file && a->line == b->line && a->column == b->column;
}

#endif

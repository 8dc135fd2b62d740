#include "decoder/analysis/coverage/branches/decisions.h"

#include <string.h>

#include "decoder/base/compare.h"
#include "recorder/base/callee_role.h"

enum {
    MOST_HOPS = 8,
    MOST_CLEANUP_HOPS = 64,
    MOST_BLOCKS_OF_NEW = 1024,
    LEAST_CONSTANT_SIZE = 5,
    SHORT_JUMP_SIZE = 2
};

struct outcome {
    uint32_t node;
    uint64_t count;
};

struct block_state {
    bool is_claimed;     /* by a decision that starts in an earlier block */
    uint64_t settled[2]; /* how often it was reached with its flag already false, and already true */
};

struct finder {
    const struct function_flow *flow;
    struct block_state *states;
    GArray *members;  /* uint32_t: the nodes of one decision */
    GArray *outcomes; /* struct outcome */
    GArray *counts;
};

static struct block_state *state_of(const struct finder *finder, uint32_t node)
{
    return &finder->states[node - finder->flow->first];
}

static const struct flow_node *node_at(const struct function_flow *flow, uint32_t index)
{
    return flow_node_at(flow->graph, index);
}

static uint32_t past_jumps(const struct function_flow *flow, uint32_t node)
{
    for (int hops = 0; hops < MOST_HOPS && function_flow_has(flow, node) &&
                       function_flow_jump_target(flow, node) != FLOW_NOWHERE;
         hops++)
        node = function_flow_jump_target(flow, node);
    return node;
}

static uint32_t only_successor(const struct function_flow *flow, uint32_t index)
{
    const struct flow_node *node = function_flow_has(flow, index) ? node_at(flow, index) : NULL;
    return node && node->way == WAY_ONWARD && node->edge_count == 1 ? flow_edge_of(flow->graph, node, 0)->to
                                                                    : FLOW_NOWHERE;
}

static bool leads_straight_to(const struct function_flow *flow, uint32_t from, uint32_t to)
{
    for (int hops = 0; hops < MOST_HOPS && from != to; hops++)
        from = only_successor(flow, from);
    return from == to;
}

/* The test of whether an object needs destroying has the position of that call; an author's has another. */
static bool guards_runtime_call(const struct function_flow *flow, const struct line_row *row, uint32_t arm,
                                uint32_t other_arm)
{
    enum callee_role role = function_flow_has(flow, arm) ? function_flow_role(flow, arm) : ROLE_NONE;
    if (role == ROLE_CLEANUP)
        return function_flow_facts(flow, arm)->ways_in == 1 &&
               rows_share_position(row, function_flow_last_row(flow, arm)) &&
               leads_straight_to(flow, arm, other_arm);
    return role == ROLE_FAILED_CHECK || role == ROLE_STATIC_GUARD;
}

/* gcc gives no mangled name to the members of a class that is local to a file. */
static bool is_destructor(const struct source_function *function)
{
    const char *name = function->name ?: "", *last = strrchr(name, ':');
    return *(last ? last + 1 : name) == '~' || callee_role_of(name) == ROLE_CLEANUP;
}

/* A destructor may be inlined even at -O0, as std::allocator's is. Its test has the position of that call. */
static bool guards_inlined_destructor(const struct function_flow *flow, uint32_t index, uint32_t arm,
                                      uint32_t other_arm)
{
    const struct flow_node *node = node_at(flow, index);
    const struct line_row *row = function_flow_last_row(flow, index);
    const struct scope *caller = unit_innermost_scope(flow->unit, node->address + node->size - 1),
                       *call = function_flow_inlined_call(flow, arm, caller);
    if (!row || !call || call->call_line != row->line || call->call_column != row->column ||
        function_flow_facts(flow, arm)->ways_in != 1 || !is_destructor(call->function))
        return false;
    while (function_flow_inlined_call(flow, arm + 1, caller) == call)
        arm++;
    return leads_straight_to(flow, arm, other_arm);
}

static uint32_t arm_of(const struct function_flow *flow, uint32_t index, uint32_t edge)
{
    return past_jumps(flow, flow_edge_of(flow->graph, node_at(flow, index), edge)->to);
}

/* g++ 14 frees the memory of a `new` under a flag that says that its constructor threw. The call of operator
 * delete has the position of the earlier call of operator new, and the test that of the expression around. */
static bool guards_undoing_of_new(const struct function_flow *flow, uint32_t index)
{
    uint32_t arm = index + 1;
    if (!function_flow_has(flow, arm) || function_flow_role(flow, arm) != ROLE_CLEANUP ||
        function_flow_facts(flow, arm)->ways_in != 1 || !leads_straight_to(flow, arm, arm_of(flow, index, 1)))
        return false;
    const struct line_row *call = function_flow_last_row(flow, arm);
    if (rows_share_position(call, function_flow_last_row(flow, index)))
        return false;
    for (uint32_t i = index - MIN(index - flow->first, MOST_BLOCKS_OF_NEW); i < index; i++)
        if (node_at(flow, i)->ends_in_call && rows_share_position(call, function_flow_last_row(flow, i)) &&
            function_flow_role(flow, i) == ROLE_NONE)
            return true;
    return false;
}

/* Within `?:`, `&&` or `||`, a test of whether the `new` was reached comes first. */
static bool tests_flag_of_new(const struct function_flow *flow, uint32_t index)
{
    uint32_t next = index + 1;
    bool is_first_of_two =
        function_flow_has(flow, next) && node_at(flow, next)->way == WAY_CONDITION &&
        function_flow_facts(flow, next)->ways_in == 1 && arm_of(flow, index, 1) == arm_of(flow, next, 1) &&
        rows_share_position(function_flow_last_row(flow, index), function_flow_last_row(flow, next));
    return guards_undoing_of_new(flow, is_first_of_two ? next : index);
}

static bool has_size_of_constant(const struct flow_node *node, uint32_t jump_size)
{
    return node->way == WAY_ONWARD && !node->ends_in_call &&
           node->size - jump_size - LEAST_CONSTANT_SIZE <= 1;
}

/* For `if (a && f())` g++ jumps on each operand, to a block that sets 1 or one that sets 0, and then tests
 * that again. */
static bool tests_settled_flag(const struct function_flow *flow, uint32_t index)
{
    const struct flow_node *node = node_at(flow, index);
    return flow->unit->is_gcc &&
           (node->shape == SHAPE_TESTS_RESULT || node->shape == SHAPE_TESTS_KEPT_FLAG) &&
           index >= flow->first + 2 && function_flow_facts(flow, index)->ways_in == 2 &&
           has_size_of_constant(node - 1, 0) && has_size_of_constant(node - 2, SHORT_JUMP_SIZE) &&
           only_successor(flow, index - 2) == index;
}

static bool is_compilers_own(const struct function_flow *flow, uint32_t index)
{
    const struct flow_node *node = node_at(flow, index);
    if (!function_flow_facts(flow, index)->is_ordinary || tests_settled_flag(flow, index) ||
        (index > flow->first && function_flow_role(flow, index - 1) == ROLE_STATIC_GUARD))
        return true;
    const struct line_row *row = function_flow_last_row(flow, index);
    /* The first row is the prologue, which saves the vector registers for va_arg if any were passed. */
    if (row && row->address <= node_at(flow, flow->first)->address)
        return true;
    if (node->way != WAY_CONDITION)
        return false;
    uint32_t next = arm_of(flow, index, 0), taken = arm_of(flow, index, 1);
    return guards_runtime_call(flow, row, next, taken) || guards_runtime_call(flow, row, taken, next) ||
           guards_inlined_destructor(flow, index, next, taken) ||
           guards_inlined_destructor(flow, index, taken, next) ||
           (flow->unit->is_gcc && tests_flag_of_new(flow, index));
}

/* gcc starts a row at each block of the program as it was written. The blocks that it makes later, for a
 * switch, a comparison with NaN, a conversion or va_arg, lie within a row. */
static bool continues_for_gcc(const struct function_flow *flow, const struct line_row *row, uint32_t from,
                              uint32_t index)
{
    const struct flow_node *node = node_at(flow, index);
    /* But a switch's last jump to `default` may have the row of the `break` there. */
    if (index == from + 1 && function_flow_jump_target(flow, index) != FLOW_NOWHERE && from > flow->first &&
        node_at(flow, from)->address > row->address && node_at(flow, from - 1)->way == WAY_CONDITION)
        return true;
    return node->address > row->address && unit_row(flow->unit, node->address + node->size - 1) == row;
}

/* LLVM spills the value of a switch, and reaches each further comparison by a jump to the next instruction.
 */
static bool continues_for_llvm(const struct function_flow *flow, const struct line_row *row, uint32_t from,
                               uint32_t index)
{
    const struct flow_node *node = node_at(flow, index);
    const struct line_row *first = unit_row(flow->unit, node->address),
                          *last = function_flow_last_row(flow, index);
    if (!first || (last && !rows_share_position(last, row)) || function_flow_facts(flow, index)->ways_in != 1)
        return false;
    if (node->way == WAY_TABLE || node->shape == SHAPE_BARE)
        return !first->line || first->address < node->address;
    return node->way == WAY_CONDITION && node->shape == SHAPE_OTHER && index == from + 1 &&
           function_flow_jump_target(flow, from) == index && (!first->line || first->address < node->address);
}

static bool continues(const struct function_flow *flow, const struct line_row *row, uint32_t from,
                      uint32_t index)
{
    if (!function_flow_has(flow, index) || node_at(flow, from)->way == WAY_TABLE)
        return false;
    const struct flow_node *node = node_at(flow, index);
    if (node->ends_in_call ||
        (!flow_node_chooses(node) && (node->way != WAY_ONWARD || node->edge_count != 1)))
        return false;
    return flow->unit->is_gcc ? continues_for_gcc(flow, row, from, index)
                              : continues_for_llvm(flow, row, from, index);
}

/* Rust gives every `match` an arm for values that cannot be. */
static bool is_impossible(const struct function_flow *flow, uint32_t index)
{
    return flow->is_rust && function_flow_has(flow, index) && node_at(flow, index)->way == WAY_TRAP &&
           node_at(flow, index)->shape == SHAPE_BARE;
}

/* The jump of a switch whose table is not known: the outcomes so far are not all. */
static bool is_uncounted_table(const struct function_flow *flow, const struct line_row *row, uint32_t index)
{
    if (!function_flow_has(flow, index) || node_at(flow, index)->way != WAY_UNCOUNTED ||
        node_at(flow, index)->ends_in_call)
        return false;
    const struct line_row *last = function_flow_last_row(flow, index);
    return !last || rows_share_position(last, row);
}

static bool gather_outcomes(struct finder *finder, uint32_t root, const struct line_row *row)
{
    const struct function_flow *flow = finder->flow;
    bool is_whole = true;
    g_array_set_size(finder->outcomes, 0);
    g_array_append_val(g_array_set_size(finder->members, 0), root);
    for (guint i = 0; i < finder->members->len; i++) {
        uint32_t index = g_array_index(finder->members, uint32_t, i);
        const struct flow_node *node = node_at(flow, index);
        for (uint32_t k = 0; k < node->edge_count; k++) {
            const struct flow_edge *edge = flow_edge_of(flow->graph, node, k);
            struct outcome outcome = {edge->to, flow_node_chooses(node) ? edge->count : node->count};
            if (!continues(flow, row, index, edge->to)) {
                is_whole &= !is_uncounted_table(flow, row, edge->to);
                if (!is_impossible(flow, edge->to))
                    g_array_append_val(finder->outcomes, outcome);
            } else if (edge->to != root && !state_of(finder, edge->to)->is_claimed) {
                state_of(finder, edge->to)->is_claimed = true;
                g_array_append_val(finder->members, edge->to);
            }
        }
    }
    return is_whole;
}

static bool tests_reloaded_flag(const struct function_flow *flow, uint32_t index)
{
    const struct flow_node *node = node_at(flow, index);
    const struct line_row *row = unit_row(flow->unit, node->address);
    return (node->shape == SHAPE_JUMPS_IF_FLAG || node->shape == SHAPE_JUMPS_UNLESS_FLAG) &&
           node->way == WAY_CONDITION && row && !row->line;
}

/* From a block that only passes a flag on, past the destruction of temporaries, to where the flag is used. */
static uint32_t past_cleanups(const struct function_flow *flow, uint32_t index)
{
    if (!function_flow_has(flow, index) || node_at(flow, index)->shape != SHAPE_PASSES_FLAG)
        return index;
    for (int hops = 0; hops < MOST_CLEANUP_HOPS && function_flow_has(flow, index); hops++) {
        const struct flow_node *node = node_at(flow, index);
        if (node->way == WAY_CONDITION && is_compilers_own(flow, index))
            index++;
        else if (node->way == WAY_ONWARD &&
                 (node->shape != SHAPE_OTHER || function_flow_role(flow, index) == ROLE_CLEANUP))
            index = only_successor(flow, index);
        else
            break;
    }
    return index;
}

/* For `while (a && b)` clang jumps on a, and then on the whole result. What a has settled is no outcome of b.
 */
static void note_short_circuit(struct finder *finder, uint32_t index)
{
    const struct function_flow *flow = finder->flow;
    const struct flow_node *node = node_at(flow, index);
    const struct flow_edge *edge = flow_edge_of(flow->graph, node, 1);
    uint32_t to = past_cleanups(flow, edge->to);
    /* The second jump of a comparison with NaN goes by the first. */
    const struct flow_node *spiller = node->shape == SHAPE_BARE && index > flow->first ? node - 1 : node;
    if (function_flow_has(flow, to) && to > index && tests_reloaded_flag(flow, to))
        state_of(finder, to)->settled[spiller->shape == SHAPE_SPILLS_TRUE] += edge->count;
}

/* The earlier edge is counted first, so a kill between the two can only make the difference too small. */
static void subtract_short_circuits(struct finder *finder, uint32_t root)
{
    const struct flow_node *node = node_at(finder->flow, root);
    for (guint i = 0; i < finder->outcomes->len; i++) {
        struct outcome *outcome = &g_array_index(finder->outcomes, struct outcome, i);
        bool is_taken = outcome->node == flow_edge_of(finder->flow->graph, node, 1)->to;
        outcome->count -=
            MIN(outcome->count,
                state_of(finder, root)->settled[is_taken == (node->shape == SHAPE_JUMPS_IF_FLAG)]);
    }
}

static int compare_outcomes(const void *left, const void *right)
{
    const struct outcome *a = left, *b = right;
    return COMPARE(a->node, b->node);
}

static void merge_outcomes(struct finder *finder)
{
    g_array_sort(finder->outcomes, compare_outcomes);
    g_array_set_size(finder->counts, 0);
    const struct outcome *outcomes = (const struct outcome *)finder->outcomes->data;
    for (guint i = 0; i < finder->outcomes->len; i++) {
        if (i > 0 && outcomes[i].node == outcomes[i - 1].node)
            g_array_index(finder->counts, uint64_t, finder->counts->len - 1) += outcomes[i].count;
        else
            g_array_append_val(finder->counts, outcomes[i].count);
    }
}

/* The first block of the straight run of code that computes what the node tests. */
static uint32_t start_of_operand(const struct function_flow *flow, uint32_t index)
{
    while (index > flow->first &&
           (tests_reloaded_flag(flow, index) || node_at(flow, index)->shape == SHAPE_PASSES_FLAG ||
            (function_flow_facts(flow, index)->ways_in == 1 && only_successor(flow, index - 1) == index)))
        index--;
    return index;
}

static bool is_later(const struct line_row *a, const struct line_row *b)
{
    return a->line != b->line ? a->line > b->line : a->column > b->column;
}

static const struct line_row *row_of_operand(const struct function_flow *flow, uint32_t index,
                                             const struct line_row *jump)
{
    uint64_t start = node_at(flow, start_of_operand(flow, index))->address;
    const struct line_row *row = jump;
    while (row && (!row->line || rows_share_position(row, jump)) && row->address > start)
        row = unit_row(flow->unit, row->address - 1);
    bool is_beside =
        row && row->line && row->file == jump->file && !flow->is_rust &&
        unit_innermost_scope(flow->unit, row->address) == unit_innermost_scope(flow->unit, jump->address);
    /* gcc's row for a jump holds the code of a simple operand too, so an earlier one is another operand's. */
    return is_beside && (is_later(row, jump) || !flow->unit->is_gcc) ? row : jump;
}

static bool read_decision(struct finder *finder, uint32_t index, struct decision *decision)
{
    const struct function_flow *flow = finder->flow;
    const struct flow_node *node = node_at(flow, index);
    const struct line_row *row = function_flow_last_row(flow, index);
    if (!row || is_compilers_own(flow, index) || !gather_outcomes(finder, index, row))
        return false;
    if (!flow->unit->is_gcc && tests_reloaded_flag(flow, index))
        subtract_short_circuits(finder, index);
    for (guint i = 0; i < finder->members->len && !flow->unit->is_gcc; i++)
        if (node_at(flow, g_array_index(finder->members, uint32_t, i))->way == WAY_CONDITION)
            note_short_circuit(finder, g_array_index(finder->members, uint32_t, i));
    merge_outcomes(finder);
    *decision =
        (struct decision){.row = row,
                          .operand = row_of_operand(flow, index, row),
                          .address = node->address + node->size - 1,
                          .counts = (const uint64_t *)finder->counts->data,
                          .outcome_count = finder->counts->len,
                          .tests_kept_flag = flow->unit->is_gcc && node->shape == SHAPE_TESTS_KEPT_FLAG};
    /* clang gives the jump of a do-while loop, the only one that leads backward, to the loop's body. */
    if (!flow->unit->is_gcc && node->way == WAY_CONDITION &&
        flow_edge_of(flow->graph, node, 1)->to <= index && is_later(decision->operand, row))
        decision->row = decision->operand;
    return decision->outcome_count > 1;
}

void decisions_find(const struct function_flow *flow,
                    void (*take)(void *context, const struct decision *decision), void *context)
{
    g_autofree struct block_state *states = g_new0(struct block_state, flow->end - flow->first);
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) outcomes = g_array_new(FALSE, FALSE, sizeof(struct outcome));
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct finder finder = {flow, states, members, outcomes, counts};
    for (uint32_t i = flow->first; i < flow->end; i++) {
        struct decision decision;
        if (flow_node_chooses(node_at(flow, i)) && !state_of(&finder, i)->is_claimed &&
            read_decision(&finder, i, &decision))
            take(context, &decision);
    }
}

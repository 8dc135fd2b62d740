#include "decoder/report/calls/calls_tree.h"

#include "decoder/base/compare.h"
#include "decoder/base/units.h"
#include "decoder/report/calls/calls_words.h"
#include "decoder/report/caveats.h"

enum { MAX_INDENT = 32 };

struct tree_row {
    const struct call_node *node;
    size_t depth;
};

static gint compare_largest_first(gconstpointer a, gconstpointer b)
{
    const struct call_node *first = ((const struct tree_row *)a)->node,
                           *second = ((const struct tree_row *)b)->node;
    if (first->figures.total_ns != second->figures.total_ns)
        return first->figures.total_ns < second->figures.total_ns ? 1 : -1;
    return COMPARE(first, second);
}

/* A parent ranks before its children, so what is kept is still a tree. */
static void keep_largest(GArray *rows, size_t count)
{
    g_autoptr(GArray) ranked = g_array_copy(rows);
    g_array_sort(ranked, compare_largest_first);
    const struct tree_row *least = &g_array_index(ranked, struct tree_row, count - 1);
    size_t kept = 0;
    for (size_t index = 0; index < rows->len; index++)
        if (compare_largest_first(&g_array_index(rows, struct tree_row, index), least) <= 0)
            g_array_index(rows, struct tree_row, kept++) = g_array_index(rows, struct tree_row, index);
    g_array_set_size(rows, kept);
}

/* struct tree_row, each before its children. `passing` gets their number before `max_rows` is applied. */
static GArray *select_rows(const struct call_profile *profile, const struct tree_limits *limits,
                           size_t *passing)
{
    GArray *rows = g_array_new(false, false, sizeof(struct tree_row));
    size_t depth = 0;
    for (uint32_t number = call_profile_node(profile, 0)->first_child; number;) {
        const struct call_node *node = call_profile_node(profile, number);
        bool is_shown =
            node->figures.total_ns >= limits->min_ns && (node->figures.total_ns || node->figures.calls);
        if (is_shown)
            g_array_append_vals(rows, &(struct tree_row){node, depth}, 1);
        if (is_shown && node->first_child && depth + 1 != limits->max_depth) {
            number = node->first_child;
            depth++;
            continue;
        }
        for (; !node->next_sibling && node->parent; depth--)
            node = call_profile_node(profile, node->parent);
        number = node->next_sibling;
    }
    *passing = rows->len;
    if (limits->max_rows && rows->len > limits->max_rows)
        keep_largest(rows, limits->max_rows);
    return rows;
}

static void add_time_columns(struct table *table)
{
    table_add_column(table, "total", COLUMN_NUMBER);
    table_add_column(table, "share", COLUMN_NUMBER);
}

static void add_time_cells(struct table *table, uint64_t ns, uint64_t whole_ns)
{
    calls_add_duration_cell(table, ns);
    table_add_cell(table, STYLE_DIM, "%s", units_percent((double)ns, (double)whole_ns).text);
}

void calls_print_tree(const struct call_profile *profile, const struct tree_limits *limits)
{
    size_t passing;
    g_autoptr(GArray) rows = select_rows(profile, limits, &passing);
    struct table *table = table_new();
    add_time_columns(table);
    table_add_column(table, "self", COLUMN_NUMBER);
    table_add_column(table, "calls", COLUMN_NUMBER);
    calls_add_function_columns(table, "function");
    for (size_t index = 0; index < rows->len; index++) {
        const struct tree_row *row = &g_array_index(rows, struct tree_row, index);
        add_time_cells(table, row->node->figures.total_ns, profile->totals.total_ns);
        calls_add_duration_cell(table, row->node->figures.self_ns);
        calls_add_count_cell(table, STYLE_PLAIN, row->node->figures.calls);
        g_autofree char *indent = row->depth > MAX_INDENT
                                      ? g_strdup_printf("%*zu: ", 2 * MAX_INDENT, row->depth + 1)
                                      : g_strnfill(2 * row->depth, ' ');
        calls_add_function_cells(table, profile, row->node->function, indent);
    }
    table_print(table);
    caveats_print_left_out(passing - rows->len, 0, "path", "");
}

void calls_json_tree(struct json *json, const struct call_profile *profile, const struct tree_limits *limits)
{
    size_t passing;
    g_autoptr(GArray) rows = select_rows(profile, limits, &passing);
    json_begin_array(json, "tree");
    for (size_t index = 0; index < rows->len; index++) {
        const struct tree_row *row = &g_array_index(rows, struct tree_row, index);
        json_begin_object(json, NULL);
        json_unsigned(json, "depth", row->depth);
        calls_json_function(json, profile, row->node->function);
        calls_json_figures(json, profile, &row->node->figures);
        json_end_object(json);
    }
    json_end_array(json);
}

static gint compare_edges(gconstpointer first, gconstpointer second)
{
    const struct call_edge *a = first, *b = second;
    if (a->total_ns != b->total_ns)
        return a->total_ns < b->total_ns ? 1 : -1;
    return COMPARE(b->calls, a->calls);
}

static GArray *edges_into(const struct call_profile *profile, uint32_t callee)
{
    GArray *edges = g_array_new(false, false, sizeof(struct call_edge));
    for (size_t index = 0; index < profile->edges->len; index++) {
        const struct call_edge *edge = &g_array_index(profile->edges, struct call_edge, index);
        if (edge->callee == callee && (edge->calls || edge->total_ns))
            g_array_append_val(edges, *edge);
    }
    g_array_sort(edges, compare_edges);
    return edges;
}

static void print_callers_of(const struct call_profile *profile, uint32_t index, size_t limit)
{
    const struct call_function *callee = call_profile_function(profile, index);
    terminal_line(
        STYLE_HEADING, "%s: %s call%s in %s", calls_function_name(profile->symbols, callee->definition),
        units_count((double)callee->figures.calls).text, units_plural((double)callee->figures.calls),
        units_duration((double)callee->figures.total_ns).text);
    g_autoptr(GArray) edges = edges_into(profile, index);
    struct table *table = table_new();
    add_time_columns(table);
    table_add_column(table, "calls", COLUMN_NUMBER);
    calls_add_function_columns(table, "caller");
    for (size_t rank = 0; rank < MIN(limit, edges->len); rank++) {
        const struct call_edge *edge = &g_array_index(edges, struct call_edge, rank);
        add_time_cells(table, edge->total_ns, callee->figures.total_ns);
        calls_add_count_cell(table, STYLE_PLAIN, edge->calls);
        if (edge->caller != CALL_NO_FUNCTION) {
            calls_add_function_cells(table, profile, edge->caller, "");
            continue;
        }
        table_add_cell(table, STYLE_DIM, "(not recorded)");
        table_add_cell(table, STYLE_DIM, "%s", "");
    }
    table_print(table);
    caveats_print_left_out(edges->len - MIN(limit, edges->len), 0, "caller", "");
}

void calls_print_callers(const struct call_profile *profile, const GArray *callees, size_t limit)
{
    for (size_t index = 0; index < callees->len; index++) {
        if (index > 0)
            terminal_newline();
        print_callers_of(profile, g_array_index(callees, uint32_t, index), limit);
    }
}

void calls_json_callers(struct json *json, const struct call_profile *profile, const GArray *callees,
                        size_t limit)
{
    json_begin_array(json, "callers");
    for (size_t index = 0; index < callees->len; index++) {
        g_autoptr(GArray) edges = edges_into(profile, g_array_index(callees, uint32_t, index));
        for (size_t rank = 0; rank < MIN(limit, edges->len); rank++) {
            const struct call_edge *edge = &g_array_index(edges, struct call_edge, rank);
            json_begin_object(json, NULL);
            json_string(json, "callee", call_profile_function(profile, edge->callee)->definition->function);
            calls_json_function(json, profile, edge->caller);
            json_unsigned(json, "calls", edge->calls);
            json_unsigned(json, "total_ns", edge->total_ns);
            json_end_object(json);
        }
    }
    json_end_array(json);
}

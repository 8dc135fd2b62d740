#include "decoder/base/compare.h"
#include "decoder/base/units.h"
#include "decoder/report/html/flame_tree.h"

/* A flame graph's weights are self time and calls; a baseline's follow them. */
enum { WEIGHT_COUNT = 2 };

static void add_stacks(struct page *page, struct flame_stacks *stacks, const struct call_profile *profile,
                       size_t first_weight)
{
    g_autofree uint32_t *frames = g_new(uint32_t, profile->functions->len);
    for (uint32_t index = 0; index < profile->functions->len; index++)
        frames[index] = page_frames_add(&page->frames, profile->symbols,
                                        call_profile_function(profile, index)->definition);
    for (uint32_t index = 1; index < profile->nodes->len; index++) {
        for (uint32_t node = index; node != 0; node = call_profile_node(profile, node)->parent)
            g_array_append_val(stacks->paths, frames[call_profile_node(profile, node)->function]);
        double *weights = flame_stacks_end(stacks, 0) + first_weight;
        weights[0] = (double)call_profile_node(profile, index)->figures.self_ns;
        weights[1] = (double)call_profile_node(profile, index)->figures.calls;
    }
}

static void write_figures(struct json *json, const struct call_figures *figures)
{
    json_unsigned(json, "calls", figures->calls);
    json_unsigned(json, "short", figures->short_calls);
    json_unsigned(json, "aborted", figures->aborted);
    json_unsigned(json, "total", figures->total_ns);
    json_unsigned(json, "self", figures->self_ns);
    json_unsigned(json, "bytes", figures->bytes);
}

/* Null for a call that was too short to be timed, and nothing if it is not known at all. */
static void write_duration(struct json *json, const char *key, const struct call_profile *profile,
                           const struct call_function *function, uint64_t ns)
{
    if (call_function_is_below(function, ns))
        json_null(json, key);
    else if (call_function_knows(profile, function, ns))
        json_unsigned(json, key, ns);
}

static void write_functions(struct page *page, const struct call_profile *profile)
{
    struct json *json = &page->json;
    g_autoptr(GPtrArray) ranked = call_profile_ranked(profile, CALL_ORDER_TOTAL);
    json_begin_array(json, "functions");
    for (unsigned index = 0; index < MIN(ranked->len, page->limits.rows); index++) {
        const struct call_function *function = g_ptr_array_index(ranked, index);
        json_begin_object(json, NULL);
        page_write_frame(page, "frame", function->definition);
        write_figures(json, &function->figures);
        write_duration(json, "median", profile, function, function->median_ns);
        write_duration(json, "p99", profile, function, function->p99_ns);
        write_duration(json, "max", profile, function, function->max_ns);
        if (function->was_untimed)
            json_bool(json, "untimed", true);
        json_end_object(json);
    }
    json_end_array(json);
    if (ranked->len > page->limits.rows)
        page_note_pruned(page, "The table of calls has the %s of %s functions with most total time.",
                         units_count(page->limits.rows).text, units_count(ranked->len).text);
}

static int compare_edges(const void *left, const void *right)
{
    const struct call_edge *a = left, *b = right;
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns) : COMPARE(b->calls, a->calls);
}

static void write_edges(struct page *page, const struct call_profile *profile)
{
    struct json *json = &page->json;
    g_autoptr(GArray) edges = g_array_copy(profile->edges);
    g_array_sort(edges, compare_edges);
    guint limit = 5 * page->limits.rows;
    json_begin_array(json, "edges");
    for (guint index = 0; index < MIN(edges->len, limit); index++) {
        const struct call_edge *edge = &g_array_index(edges, struct call_edge, index);
        if (!edge->calls && !edge->total_ns)
            continue;
        json_begin_array(json, NULL);
        page_write_frame(page, NULL,
                         edge->caller == CALL_NO_FUNCTION
                             ? NULL
                             : call_profile_function(profile, edge->caller)->definition);
        page_write_frame(page, NULL, call_profile_function(profile, edge->callee)->definition);
        json_unsigned(json, NULL, edge->calls);
        json_unsigned(json, NULL, edge->total_ns);
        json_end_array(json);
    }
    json_end_array(json);
    if (edges->len > limit)
        page_note_pruned(page, "Callers and callees are the %s of %s pairs with most time.",
                         units_count(limit).text, units_count(edges->len).text);
}

static void write_tree(struct page *page, const struct flame_stacks *stacks, bool inverted)
{
    struct flame_tree tree;
    flame_tree_init(&tree, stacks, page, inverted);
    json_begin_object(&page->json, inverted ? "inverted" : "topDown");
    flame_tree_write(page, &tree, stacks, inverted ? "calls' inverted flame graph" : "calls' flame graph");
    json_end_object(&page->json);
    flame_tree_deinit(&tree);
}

void page_write_calls(struct page *page)
{
    const struct call_profile *profile = page->scope->profiles.calls;
    const struct call_profile *old = page->contents->baseline ? page->contents->baseline->calls : NULL;
    if (!profile) {
        json_null(&page->json, "calls");
        return;
    }
    json_begin_object(&page->json, "calls");
    write_figures(&page->json, &profile->totals);
    json_bool(&page->json, "hasAllocations", profile->has_allocations);
    write_functions(page, profile);
    write_edges(page, profile);

    struct flame_stacks stacks;
    flame_stacks_init(&stacks, old ? 2 * WEIGHT_COUNT : WEIGHT_COUNT);
    add_stacks(page, &stacks, profile, 0);
    if (old) {
        add_stacks(page, &stacks, old, WEIGHT_COUNT);
        page_frames_match(&page->frames, page->contents->comparisons[COMPARE_CALLS], stacks.paths);
    }
    write_tree(page, &stacks, false);
    write_tree(page, &stacks, true);
    flame_stacks_deinit(&stacks);
    json_end_object(&page->json);
}

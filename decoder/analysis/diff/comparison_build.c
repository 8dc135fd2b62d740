#include "decoder/analysis/diff/comparison_build.h"

#include <math.h>

#include "decoder/analysis/coverage/branch_totals.h"
#include "decoder/analysis/diff/comparison_match.h"

enum heap_field { LIVE_BYTES, PEAK_BYTES, BYTES, ALLOCATIONS };
enum coverage_field { BRANCHES_MISSED = 5, BRANCHES_TAKEN, BRANCHES, BRANCH_PERCENT };

/* For items that are whole functions. Several of one name in one file, such as lambdas, pair up in order. */
static unsigned function_likeness(const void *context, const struct compared_item *old,
                                  const struct compared_item *new)
{
    (void)context;
    return 1 + (old->frame.line == new->frame.line);
}

static struct compared_item heap_item(const struct frame *frame, const struct heap_cost *cost)
{
    return (struct compared_item){.frame = frame ? *frame : (struct frame){.function = "(unknown)"},
                                  .values = {cost->live_bytes, cost->peak_bytes, cost->bytes,
                                             cost->allocations, cost->temporary, heap_cost_leaked(cost),
                                             cost->lost_bytes, cost->indirect_bytes, cost->held_bytes}};
}

static void add_heap_items(GArray *items, struct compared_item *totals, const struct heap_rows *rows)
{
    *totals = heap_item(&(struct frame){0}, &rows->profile->totals);
    for (size_t i = 0; i < rows->count; i++) {
        struct compared_item item = heap_item(rows->items[i].frame, &rows->items[i].cost);
        if (rows->grouping == HEAP_BY_FUNCTION) {
            item.frame.line = item.frame.function_line;
            item.frame.column = 0;
        }
        g_array_append_val(items, item);
    }
}

/* The paths of the modules that are the same build in both recordings. */
static GHashTable *unchanged_modules(const struct recording *old, const struct recording *new)
{
    GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < new->interned.modules->len; i++) {
        const struct module *now = new->interned.modules->pdata[i];
        for (size_t k = 0; k < old->interned.modules->len; k++) {
            const struct module *before = old->interned.modules->pdata[k];
            if (now->build_id_size && now->build_id_size == before->build_id_size &&
                memcmp(now->build_id, before->build_id, now->build_id_size) == 0)
                g_hash_table_add(paths, (void *)now->path);
        }
    }
    return paths;
}

/* A line that has moved is known by its position in its function, and by what it allocates. */
static unsigned line_likeness(const void *unchanged, const struct compared_item *old,
                              const struct compared_item *new)
{
    const struct frame *before = &old->frame, *now = &new->frame;
    if (now->module && g_hash_table_contains((GHashTable *)unchanged, now->module))
        return before->line == now->line;
    bool same_offset = before->line - before->function_line == now->line - now->function_line;
    bool same_size =
        old->values[BYTES] * new->values[ALLOCATIONS] == new->values[BYTES] * old->values[ALLOCATIONS];
    bool same_count = old->values[ALLOCATIONS] == new->values[ALLOCATIONS];
    return 1 + 2 * same_offset + 2 * (before->column == now->column) + 4 * same_size + same_count;
}

struct comparison *compare_heap(const struct heap_rows *old, const struct heap_rows *new)
{
    struct comparison *comparison = comparison_new(COMPARE_HEAP);
    add_heap_items(comparison->old_items, &comparison->old_totals, old);
    add_heap_items(comparison->new_items, &comparison->new_totals, new);
    g_autoptr(GHashTable) unchanged = unchanged_modules(old->profile->recording, new->profile->recording);
    comparison_match(comparison, line_likeness, unchanged);
    bool are_scanned = heap_profile_is_scanned(old->profile) && heap_profile_is_scanned(new->profile);
    if (!are_scanned)
        comparison->field_count = COMPARISON_FIRST_SCAN_FIELD;
    comparison_sort(comparison, are_scanned ? COMPARISON_FIRST_SCAN_FIELD : 0);
    return comparison;
}

static struct compared_item call_item(const struct frame *frame, const struct call_figures *figures)
{
    return (struct compared_item){
        .frame = *frame, .values = {figures->self_ns, figures->total_ns, figures->calls, figures->aborted}};
}

static void add_call_items(GArray *items, struct compared_item *totals, const struct call_profile *profile)
{
    *totals = call_item(&(struct frame){0}, &profile->totals);
    for (uint32_t i = 0; i < profile->functions->len; i++) {
        const struct call_function *function = call_profile_function(profile, i);
        struct compared_item item = call_item(function->definition, &function->figures);
        g_array_append_val(items, item);
    }
}

struct comparison *compare_calls(const struct call_profile *old, const struct call_profile *new)
{
    struct comparison *comparison = comparison_new(COMPARE_CALLS);
    add_call_items(comparison->old_items, &comparison->old_totals, old);
    add_call_items(comparison->new_items, &comparison->new_totals, new);
    comparison_match(comparison, function_likeness, NULL);
    comparison_sort(comparison, 0);
    return comparison;
}

static struct compared_item coverage_item(double lines, double lines_run, double functions_run,
                                          double percent)
{
    return (struct compared_item){.values = {lines - lines_run, lines_run, lines, functions_run, percent}};
}

static void add_branch_values(struct compared_item *item, struct branch_total total)
{
    item->values[BRANCHES_MISSED] = total.all - total.taken;
    item->values[BRANCHES_TAKEN] = total.taken;
    item->values[BRANCHES] = total.all;
    item->values[BRANCH_PERCENT] = total.all ? 100.0 * total.taken / total.all : 100;
}

static void add_coverage_items(GArray *items, struct compared_item *totals,
                               const struct coverage_profile *profile, bool with_branches)
{
    *totals =
        coverage_item(profile->lines, profile->lines_run, profile->functions_run, coverage_percent(profile));
    if (with_branches)
        add_branch_values(totals, branch_total_of_profile(profile));
    for (size_t i = 0; i < profile->files->len; i++) {
        const struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        for (uint32_t k = 0; k < file->functions->len; k++) {
            const struct coverage_function *function =
                &g_array_index(file->functions, struct coverage_function, k);
            double ran =
                function->lines ? (double)function->lines_run / function->lines : function->count > 0;
            struct compared_item item =
                coverage_item(function->lines, function->lines_run, function->count > 0, 100 * ran);
            item.frame = (struct frame){.function = function->name,
                                        .file = file->path,
                                        .module = file->module,
                                        .line = function->line};
            if (with_branches)
                add_branch_values(&item, branch_total_of_function(file, function));
            item.file = file;
            item.function = k;
            g_array_append_val(items, item);
        }
    }
}

static GArray *lines_of(const struct compared_item *item)
{
    GArray *own = g_array_new(FALSE, FALSE, sizeof(struct coverage_line));
    size_t count = g_array_index(item->file->functions, struct coverage_function, item->function).lines;
    for (size_t i = 0; own->len < count && i < item->file->lines->len; i++) {
        const struct coverage_line *line = &g_array_index(item->file->lines, struct coverage_line, i);
        if (line->function == item->function)
            g_array_append_val(own, *line);
    }
    return own;
}

static bool has_lost_branch(const struct coverage_line *before, const struct coverage_line *now)
{
    for (uint32_t i = 0; i < now->branch_count && before->branch_count == now->branch_count; i++)
        if (before->branches[i] > 0 && now->branches[i] == 0)
            return true;
    return false;
}

static void compare_lines(struct comparison_row *row)
{
    g_autoptr(GArray) old = lines_of(row->old), new = lines_of(row->new);
    g_autoptr(GArray) lost = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) gained = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) lost_branches = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (old->len != new->len)
        return;
    for (size_t i = 0; i < new->len; i++) {
        struct coverage_line before = g_array_index(old, struct coverage_line, i);
        struct coverage_line now = g_array_index(new, struct coverage_line, i);
        if (before.line - row->old->frame.line != now.line - row->new->frame.line)
            return;
        if (!before.count != !now.count)
            g_array_append_val(now.count ? gained : lost, now.line);
        else if (has_lost_branch(&before, &now))
            g_array_append_val(lost_branches, now.line);
    }
    row->lost = g_steal_pointer(&lost);
    row->gained = g_steal_pointer(&gained);
    row->lost_branches = g_steal_pointer(&lost_branches);
}

struct comparison *compare_coverage(const struct coverage_profile *old, const struct coverage_profile *new)
{
    struct comparison *comparison = comparison_new(COMPARE_COVERAGE);
    bool with_branches = old->branches.are_known && new->branches.are_known;
    if (!with_branches)
        comparison->field_count = BRANCHES_MISSED;
    add_coverage_items(comparison->old_items, &comparison->old_totals, old, with_branches);
    add_coverage_items(comparison->new_items, &comparison->new_totals, new, with_branches);
    comparison_match(comparison, function_likeness, NULL);
    for (size_t i = 0; i < comparison->rows->len; i++) {
        struct comparison_row *row = &g_array_index(comparison->rows, struct comparison_row, i);
        if (row->old && row->new)
            compare_lines(row);
    }
    comparison_sort(comparison, 0);
    return comparison;
}

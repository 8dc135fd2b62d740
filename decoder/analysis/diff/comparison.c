#include "decoder/analysis/diff/comparison.h"

#include <math.h>

#include "decoder/analysis/diff/comparison_match.h"

enum heap_field { LIVE_BYTES, PEAK_BYTES, BYTES, ALLOCATIONS };

const struct comparison_type comparison_types[] = {
    [COMPARE_HEAP] = {"heap",
                      6,
                      4,
                      {{"live_bytes", "live", UNIT_BYTES, 1},
                       {"peak_bytes", "peak", UNIT_BYTES, 1},
                       {"bytes", "allocated", UNIT_BYTES, 1},
                       {"allocations", "allocations", UNIT_COUNT, 1},
                       {"temporary", "temporary", UNIT_COUNT, 1},
                       {"leaked_bytes", "leaked", UNIT_BYTES, 1}}},
    [COMPARE_CALLS] = {"calls",
                       4,
                       4,
                       {{"self_ns", "self time", UNIT_NANOSECONDS, 1},
                        {"total_ns", "total time", UNIT_NANOSECONDS, 1},
                        {"calls", "calls", UNIT_COUNT, 0},
                        {"aborted", "aborted", UNIT_COUNT, 1}}},
    [COMPARE_COVERAGE] = {"coverage",
                          5,
                          2,
                          {{"lines_missed", "lines missed", UNIT_COUNT, 1},
                           {"lines_run", "lines run", UNIT_COUNT, -1},
                           {"lines", "lines", UNIT_COUNT, 0},
                           {"functions_run", "functions run", UNIT_COUNT, -1},
                           {"percent", "ran", UNIT_PERCENT, -1}}},
};

static struct comparison *comparison_new(enum comparison_kind kind)
{
    struct comparison *comparison = g_new0(struct comparison, 1);
    comparison->type = &comparison_types[kind];
    comparison->old_places = g_array_new(FALSE, FALSE, sizeof(struct compared_place));
    comparison->new_places = g_array_new(FALSE, FALSE, sizeof(struct compared_place));
    comparison->rows = g_array_new(FALSE, FALSE, sizeof(struct comparison_row));
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    if (!comparison)
        return;
    for (size_t i = 0; i < comparison->rows->len; i++) {
        struct comparison_row *row = &g_array_index(comparison->rows, struct comparison_row, i);
        g_clear_pointer(&row->lost, g_array_unref);
        g_clear_pointer(&row->gained, g_array_unref);
    }
    g_array_unref(comparison->rows);
    g_array_unref(comparison->old_places);
    g_array_unref(comparison->new_places);
    g_free(comparison);
}

double comparison_change(const struct comparison_row *row, size_t field)
{
    return (row->new ? row->new->values[field] : 0) - (row->old ? row->old->values[field] : 0);
}

static size_t lines_swapped(const struct comparison_row *row)
{
    return row->lost ? row->lost->len + row->gained->len : 0;
}

bool comparison_row_changed(const struct comparison *comparison, const struct comparison_row *row)
{
    for (size_t field = 0; field < comparison->type->field_count; field++) {
        if (comparison_change(row, field) != 0)
            return true;
    }
    return lines_swapped(row) > 0;
}

static int compare_changes(const void *left, const void *right, void *first_field)
{
    for (size_t step = 0; step <= COMPARISON_MAX_FIELDS; step++) {
        size_t field = step == 0 ? *(size_t *)first_field : step - 1;
        double a = comparison_change(left, field), b = comparison_change(right, field);
        if (a != b)
            return (fabs(a) != fabs(b) ? fabs(a) > fabs(b) : a > b) ? -1 : 1;
    }
    return (lines_swapped(left) < lines_swapped(right)) - (lines_swapped(left) > lines_swapped(right));
}

void comparison_sort(struct comparison *comparison, size_t field)
{
    g_array_sort_with_data(comparison->rows, compare_changes, &field);
}

/* For places that are whole functions. Several of one name in one file, such as lambdas, pair up in order. */
static unsigned function_likeness(const void *context, const struct compared_place *old,
                                  const struct compared_place *new)
{
    (void)context;
    return 1 + (old->frame.line == new->frame.line);
}

static struct compared_place heap_place(const struct frame *frame, const struct heap_cost *cost)
{
    return (struct compared_place){.frame = frame ? *frame : (struct frame){.function = "(unknown)"},
                                   .values = {cost->live_bytes, cost->peak_bytes, cost->bytes,
                                              cost->allocations, cost->temporary, heap_cost_leaked(cost)}};
}

static void add_heap_places(GArray *places, struct compared_place *totals, const struct heap_rows *rows)
{
    *totals = heap_place(&(struct frame){0}, &rows->profile->totals);
    for (size_t i = 0; i < rows->count; i++) {
        struct compared_place place = heap_place(rows->items[i].frame, &rows->items[i].cost);
        if (rows->grouping == HEAP_BY_FUNCTION) {
            place.frame.line = place.frame.function_line;
            place.frame.column = 0;
        }
        g_array_append_val(places, place);
    }
}

/* The paths of the modules that are the same build in both recordings. */
static GHashTable *unchanged_modules(const struct recording *old, const struct recording *new)
{
    GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < new->places.modules->len; i++) {
        const struct module *now = new->places.modules->pdata[i];
        for (size_t k = 0; k < old->places.modules->len; k++) {
            const struct module *before = old->places.modules->pdata[k];
            if (now->build_id_size && now->build_id_size == before->build_id_size &&
                memcmp(now->build_id, before->build_id, now->build_id_size) == 0)
                g_hash_table_add(paths, (void *)now->path);
        }
    }
    return paths;
}

/* A line that has moved is known by its place in its function, and by what it allocates. */
static unsigned line_likeness(const void *unchanged, const struct compared_place *old,
                              const struct compared_place *new)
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
    add_heap_places(comparison->old_places, &comparison->old_totals, old);
    add_heap_places(comparison->new_places, &comparison->new_totals, new);
    g_autoptr(GHashTable) unchanged = unchanged_modules(old->profile->recording, new->profile->recording);
    comparison_match(comparison, line_likeness, unchanged);
    comparison_sort(comparison, 0);
    return comparison;
}

static struct compared_place call_place(const struct frame *frame, const struct call_figures *figures)
{
    return (struct compared_place){
        .frame = *frame, .values = {figures->self_ns, figures->total_ns, figures->calls, figures->aborted}};
}

static void add_call_places(GArray *places, struct compared_place *totals, const struct call_profile *profile)
{
    *totals = call_place(&(struct frame){0}, &profile->totals);
    for (uint32_t i = 0; i < profile->functions->len; i++) {
        const struct call_function *function = call_profile_function(profile, i);
        struct compared_place place = call_place(function->definition, &function->figures);
        g_array_append_val(places, place);
    }
}

struct comparison *compare_calls(const struct call_profile *old, const struct call_profile *new)
{
    struct comparison *comparison = comparison_new(COMPARE_CALLS);
    add_call_places(comparison->old_places, &comparison->old_totals, old);
    add_call_places(comparison->new_places, &comparison->new_totals, new);
    comparison_match(comparison, function_likeness, NULL);
    comparison_sort(comparison, 0);
    return comparison;
}

static struct compared_place coverage_place(double lines, double lines_run, double functions_run,
                                            double percent)
{
    return (struct compared_place){.values = {lines - lines_run, lines_run, lines, functions_run, percent}};
}

static void add_coverage_places(GArray *places, struct compared_place *totals,
                                const struct coverage_profile *profile)
{
    *totals =
        coverage_place(profile->lines, profile->lines_run, profile->functions_run, coverage_percent(profile));
    for (size_t i = 0; i < profile->files->len; i++) {
        const struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        for (uint32_t k = 0; k < file->functions->len; k++) {
            const struct coverage_function *function =
                &g_array_index(file->functions, struct coverage_function, k);
            double ran =
                function->lines ? (double)function->lines_run / function->lines : function->count > 0;
            struct compared_place place =
                coverage_place(function->lines, function->lines_run, function->count > 0, 100 * ran);
            place.frame = (struct frame){.function = function->name,
                                         .file = file->path,
                                         .module = file->module,
                                         .line = function->line};
            place.file = file;
            place.function = k;
            g_array_append_val(places, place);
        }
    }
}

static GArray *lines_of(const struct compared_place *place)
{
    GArray *own = g_array_new(FALSE, FALSE, sizeof(struct coverage_line));
    size_t count = g_array_index(place->file->functions, struct coverage_function, place->function).lines;
    for (size_t i = 0; own->len < count && i < place->file->lines->len; i++) {
        const struct coverage_line *line = &g_array_index(place->file->lines, struct coverage_line, i);
        if (line->function == place->function)
            g_array_append_val(own, *line);
    }
    return own;
}

static void compare_lines(struct comparison_row *row)
{
    g_autoptr(GArray) old = lines_of(row->old), new = lines_of(row->new);
    g_autoptr(GArray) lost = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) gained = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (old->len != new->len)
        return;
    for (size_t i = 0; i < new->len; i++) {
        struct coverage_line before = g_array_index(old, struct coverage_line, i);
        struct coverage_line now = g_array_index(new, struct coverage_line, i);
        if (before.line - row->old->frame.line != now.line - row->new->frame.line)
            return;
        if (!before.count != !now.count)
            g_array_append_val(now.count ? gained : lost, now.line);
    }
    row->lost = g_steal_pointer(&lost);
    row->gained = g_steal_pointer(&gained);
}

struct comparison *compare_coverage(const struct coverage_profile *old, const struct coverage_profile *new)
{
    struct comparison *comparison = comparison_new(COMPARE_COVERAGE);
    add_coverage_places(comparison->old_places, &comparison->old_totals, old);
    add_coverage_places(comparison->new_places, &comparison->new_totals, new);
    comparison_match(comparison, function_likeness, NULL);
    for (size_t i = 0; i < comparison->rows->len; i++) {
        struct comparison_row *row = &g_array_index(comparison->rows, struct comparison_row, i);
        if (row->old && row->new)
            compare_lines(row);
    }
    comparison_sort(comparison, 0);
    return comparison;
}

#include "decoder/analysis/diff/comparison.h"

#include <math.h>

#include "decoder/base/compare.h"

const struct comparison_type comparison_types[] = {
    [COMPARE_HEAP] = {"heap",
                      9,
                      {{"live_bytes", "live", UNIT_BYTES, 1, true},
                       {"peak_bytes", "peak", UNIT_BYTES, 1, true},
                       {"bytes", "allocated", UNIT_BYTES, 1, true},
                       {"allocations", "allocations", UNIT_COUNT, 1, true},
                       {"temporary", "temporary", UNIT_COUNT, 1, false},
                       {"leaked_bytes", "leaked", UNIT_BYTES, 1, false},
                       {"lost_bytes", "lost", UNIT_BYTES, 1, true},
                       {"indirect_bytes", "indirect", UNIT_BYTES, 1, false},
                       {"held_bytes", "held", UNIT_BYTES, 1, false}}},
    [COMPARE_CALLS] = {"calls",
                       4,
                       {{"self_ns", "self time", UNIT_NANOSECONDS, 1, true},
                        {"total_ns", "total time", UNIT_NANOSECONDS, 1, true},
                        {"calls", "calls", UNIT_COUNT, 0, true},
                        {"aborted", "aborted", UNIT_COUNT, 1, true}}},
    [COMPARE_COVERAGE] = {"coverage",
                          9,
                          {{"lines_missed", "lines missed", UNIT_COUNT, 1, true},
                           {"lines_run", "lines run", UNIT_COUNT, -1, true},
                           {"lines", "lines", UNIT_COUNT, 0, false},
                           {"functions_run", "functions run", UNIT_COUNT, -1, false},
                           {"percent", "ran", UNIT_PERCENT, -1, false},
                           {"branches_missed", "branches missed", UNIT_COUNT, 1, true},
                           {"branches_taken", "branches taken", UNIT_COUNT, -1, false},
                           {"branches", "branches", UNIT_COUNT, 0, false},
                           {"branch_percent", "taken", UNIT_PERCENT, -1, false}}},
};

struct comparison *comparison_new(enum comparison_kind kind)
{
    struct comparison *comparison = g_new0(struct comparison, 1);
    comparison->type = &comparison_types[kind];
    comparison->field_count = comparison->type->field_count;
    comparison->old_items = g_array_new(FALSE, FALSE, sizeof(struct compared_item));
    comparison->new_items = g_array_new(FALSE, FALSE, sizeof(struct compared_item));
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
        g_clear_pointer(&row->lost_branches, g_array_unref);
    }
    g_array_unref(comparison->rows);
    g_array_unref(comparison->old_items);
    g_array_unref(comparison->new_items);
    g_free(comparison);
}

double comparison_change(const struct comparison_row *row, size_t field)
{
    return (row->new ? row->new->values[field] : 0) - (row->old ? row->old->values[field] : 0);
}

static size_t lines_swapped(const struct comparison_row *row)
{
    return row->lost ? row->lost->len + row->gained->len + row->lost_branches->len : 0;
}

bool comparison_row_changed(const struct comparison *comparison, const struct comparison_row *row)
{
    for (size_t field = 0; field < comparison->field_count; field++) {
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
    return COMPARE(lines_swapped(right), lines_swapped(left));
}

void comparison_sort(struct comparison *comparison, size_t field)
{
    g_array_sort_with_data(comparison->rows, compare_changes, &field);
}

/* Two profiles side by side, row against row, also across a rebuild that has moved the lines. */
#ifndef DECODER_ANALYSIS_DIFF_COMPARISON_H
#define DECODER_ANALYSIS_DIFF_COMPARISON_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/coverage/coverage_profile.h"
#include "decoder/analysis/heap/heap_rows.h"

#define COMPARISON_KIND_WORDS "heap|calls|coverage"
enum comparison_kind { COMPARE_HEAP, COMPARE_CALLS, COMPARE_COVERAGE, COMPARISON_KIND_COUNT };

enum { COMPARISON_MAX_FIELDS = 6 };

enum field_unit { UNIT_COUNT, UNIT_BYTES, UNIT_NANOSECONDS, UNIT_PERCENT };

struct comparison_field {
    const char *name; /* in JSON, --sort and --fail-if */
    const char *heading;
    enum field_unit unit;
    int worse; /* 1 if a rise is bad news, -1 if a fall is, else 0 */
};

struct comparison_type {
    const char *name;
    size_t field_count;
    size_t row_field_count; /* the first ones, which a table of rows has room for */
    struct comparison_field fields[COMPARISON_MAX_FIELDS];
};

extern const struct comparison_type comparison_types[COMPARISON_KIND_COUNT];

/* A row of one profile. */
struct compared_place {
    struct frame frame;
    double values[COMPARISON_MAX_FIELDS];
    const struct coverage_file *file; /* these two are for coverage */
    uint32_t function;
};

struct comparison_row {
    const struct compared_place *old, *new; /* one is NULL for a place that came or went */
    /* Coverage: the lines (uint32_t, as the new build numbers them) that ran only before, and only now.
     * NULL where the function was edited. */
    GArray *lost, *gained;
};

struct comparison {
    const struct comparison_type *type;
    GArray *old_places, *new_places; /* struct compared_place */
    GArray *rows;                    /* struct comparison_row, largest change first */
    struct compared_place old_totals, new_totals;
};

/* A comparison points into what it was made from. The heap's rows are by line or by function. */
struct comparison *compare_heap(const struct heap_rows *old, const struct heap_rows *new);
struct comparison *compare_calls(const struct call_profile *old, const struct call_profile *new);
struct comparison *compare_coverage(const struct coverage_profile *old, const struct coverage_profile *new);
void comparison_free(struct comparison *comparison);

/* By the size of the change in this field, and then in each of the others. */
void comparison_sort(struct comparison *comparison, size_t field);

double comparison_change(const struct comparison_row *row, size_t field);
bool comparison_row_changed(const struct comparison *comparison, const struct comparison_row *row);

static inline struct comparison_row comparison_totals(const struct comparison *comparison)
{
    return (struct comparison_row){.old = &comparison->old_totals, .new = &comparison->new_totals};
}

#endif

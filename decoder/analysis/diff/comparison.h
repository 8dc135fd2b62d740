/* Two profiles side by side, row against row, also across a rebuild that has moved the lines. */
#ifndef DECODER_ANALYSIS_DIFF_COMPARISON_H
#define DECODER_ANALYSIS_DIFF_COMPARISON_H

#include "decoder/analysis/coverage/coverage_profile.h"

#define COMPARISON_KIND_WORDS "heap|calls|coverage"
enum comparison_kind { COMPARE_HEAP, COMPARE_CALLS, COMPARE_COVERAGE, COMPARISON_KIND_COUNT };

enum {
    COMPARISON_MAX_FIELDS = 9,
    COMPARISON_FIRST_SCAN_FIELD =
        6 /* of the heap's: from here on, they need a scan for leaks on both sides */
};

enum field_unit { UNIT_COUNT, UNIT_BYTES, UNIT_NANOSECONDS, UNIT_PERCENT };

struct comparison_field {
    const char *name; /* in JSON, --sort and --fail-if */
    const char *heading;
    enum field_unit unit;
    int worse;       /* 1 if a rise is bad news, -1 if a fall is, else 0 */
    bool is_in_rows; /* those that fit in a table of rows */
};

struct comparison_type {
    const char *name;
    size_t field_count;
    struct comparison_field fields[COMPARISON_MAX_FIELDS];
};

extern const struct comparison_type comparison_types[COMPARISON_KIND_COUNT];

/* A row of one profile. */
struct compared_item {
    struct frame frame;
    double values[COMPARISON_MAX_FIELDS];
    const struct coverage_file *file; /* these two are for coverage */
    uint32_t function;
};

struct comparison_row {
    const struct compared_item *old, *new; /* one is NULL for an item that came or went */
    /* Coverage: the lines (uint32_t, as the new build numbers them) that ran only before, and only now.
     * NULL where the function was edited. */
    GArray *lost, *gained;
    GArray *lost_branches; /* likewise: lines that still ran, with an outcome that was taken only before */
};

struct comparison {
    const struct comparison_type *type;
    size_t field_count;            /* fewer than the type's, unless both sides of coverage have branches */
    GArray *old_items, *new_items; /* struct compared_item */
    GArray *rows;                  /* struct comparison_row, largest change first */
    struct compared_item old_totals, new_totals;
};

/* An empty one, for comparison_build.h to fill. */
struct comparison *comparison_new(enum comparison_kind kind);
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

/* A profile's sites, grouped and ranked: the rows of every heap report. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_ROWS_H
#define DECODER_ANALYSIS_HEAP_HEAP_ROWS_H

#include "decoder/analysis/heap/heap_fold.h"
#include "decoder/analysis/heap/heap_growth.h"

#define HEAP_GROUPING_WORDS "line|function|module|stack|thread|process"
enum heap_grouping {
    HEAP_BY_LINE,
    HEAP_BY_FUNCTION,
    HEAP_BY_MODULE,
    HEAP_BY_STACK,
    HEAP_BY_THREAD, /* these two need a profile that was split so */
    HEAP_BY_PROCESS
};

#define HEAP_SORT_WORDS "peak|live|bytes|allocations|temporary|growth"
#define SCAN_SORT_WORDS "|lost|held" /* follow those, where there is a scan */
enum heap_sort {
    HEAP_SORT_PEAK,
    HEAP_SORT_LIVE,
    HEAP_SORT_BYTES,
    HEAP_SORT_ALLOCATIONS,
    HEAP_SORT_TEMPORARY,
    HEAP_SORT_GROWTH,
    HEAP_SORT_LOST, /* with what is indirect */
    HEAP_SORT_HELD
};

struct heap_row {
    const struct frame *frame; /* the line, or one in the function or module; NULL for other groupings */
    uint32_t owner;            /* the thread or process, else NO_OWNER */
    const uint32_t *sites;
    uint32_t site_count;
    struct heap_cost cost;
    struct heap_growth growth;
};

struct heap_rows {
    const struct heap_profile *profile;
    const struct heap_folding *folding; /* NULL is allowed by stack, thread and process */
    struct growth_judge *judge;
    enum heap_grouping grouping;
    enum heap_sort sort;
    struct heap_row *items;
    size_t count;
    uint32_t *sites;
};

/* What a profile needs for these rows. */
static inline enum heap_split heap_split_for(enum heap_grouping grouping)
{
    return grouping == HEAP_BY_THREAD    ? HEAP_SPLIT_THREAD
           : grouping == HEAP_BY_PROCESS ? HEAP_SPLIT_PROCESS
                                         : HEAP_SPLIT_NONE;
}

/* Ranked by peak. */
struct heap_rows *heap_rows_new(const struct heap_profile *profile, const struct heap_folding *folding,
                                enum heap_grouping grouping);
void heap_rows_free(struct heap_rows *rows);
void heap_rows_sort(struct heap_rows *rows, enum heap_sort sort);

/* The figure that `sort` ranks by. A cost has no growth, and gives 0 for it. */
double heap_cost_weight(const struct heap_cost *cost, enum heap_sort sort);
double heap_row_weight(const struct heap_row *row, enum heap_sort sort);
double heap_site_weight(const struct heap_rows *rows, uint32_t site, enum heap_sort sort);

/* Rows with nothing but blocks from before the time asked for are not listed, unless they weigh in the
 * ranking. */
size_t heap_rows_listed(const struct heap_rows *rows);

/* Looks up the stacks of the first rows at once. Returns how many to show, at most `limit`. */
size_t heap_rows_prepare(const struct heap_rows *rows, size_t limit);

/* The sum of the rows' growth. */
struct heap_growth heap_rows_growth(const struct heap_rows *rows);

/* The row's frame without what the grouping leaves open: a function has the line of its definition. */
struct frame heap_row_position(const struct heap_rows *rows, const struct heap_row *row);

/* `sites` is of uint32_t. */
static inline void heap_row_add_sites(const struct heap_row *row, GArray *sites)
{
    g_array_append_vals(sites, row->sites, row->site_count);
}

bool heap_row_is_pool(const struct heap_rows *rows, const struct heap_row *row);

/* The row's live bytes at the end of each slice of the finest timeline. Returns how many there are. Of a row
 * that grows it takes the stacks that do, so that a cache on the same line does not hide them. */
size_t heap_row_series(const struct heap_rows *rows, const struct heap_row *row,
                       double series[HEAP_MAX_SLICES]);

/* The row's site that weighs most: its stack is the one to show. */
uint32_t heap_row_main_site(const struct heap_rows *rows, const struct heap_row *row, enum heap_sort sort);

#endif

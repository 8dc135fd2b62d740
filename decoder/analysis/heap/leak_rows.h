/* What a scan says of one row of the heap: who holds its blocks, and where those that are not lost are freed.
 * The rows need a folding, whatever they are grouped by. */
#ifndef DECODER_ANALYSIS_HEAP_LEAK_ROWS_H
#define DECODER_ANALYSIS_HEAP_LEAK_ROWS_H

#include "decoder/analysis/heap/heap_rows.h"

struct free_place {
    const struct frame *frame;
    double blocks;
};

/* Of the row's sites, the one whose path leads to the most bytes; NULL if nothing is held. */
const struct site_reach *leak_row_holder(const struct heap_rows *rows, const struct heap_row *row);

struct path_reach {
    double bytes, blocks;
};

/* How much of the row is held by the path with this leak_holder_text, over all of its stacks. */
struct path_reach leak_row_path_reach(const struct heap_rows *rows, const struct heap_row *row,
                                      const char *path);

/* struct free_place, the commonest first. Empty unless the row has lost something. The caller unrefs it. */
GArray *leak_row_freed_at(const struct heap_rows *rows, const struct heap_row *row);

/* The line whose lost blocks lead to most of the row's indirect ones, or NULL. */
const struct frame *leak_row_owner(const struct heap_rows *rows, const struct heap_row *row);

/* The program's own callers in the row's stack that lost most, from the nearest. Returns how many. */
size_t leak_row_callers(const struct heap_rows *rows, const struct heap_row *row,
                        const struct frame **callers, size_t limit);

/* The indirect bytes that the row's lost blocks lead to. */
double leak_row_owned_bytes(const struct heap_rows *rows, const struct heap_row *row);

/* The rows that have lost blocks (struct heap_row *), by all that freeing those would give back. */
GPtrArray *leak_rows_lost(const struct heap_rows *rows);

/* As JSON has them. The name is NULL for a root that has none. */
const char *leak_root_kind_name(enum root_kind kind);
const char *leak_root_name(const struct heap_profile *profile, const struct leak_root *root);

/* "sessions", "the stack of thread 12". The caller frees it. */
char *leak_root_text(const struct heap_profile *profile, const struct leak_root *root);

/* The user's line in a step's stack. */
struct frame_walk leak_step_walk(const struct heap_rows *rows, const struct holder_step *step);

/* "sessions -> table.c:40", "table.c:40", and "990 others were freed at pool.c:12 in release." or NULL. The
 * caller frees them. */
char *leak_holder_text(const struct heap_rows *rows, const struct site_reach *holder);
char *leak_frame_text(const struct heap_profile *profile, const struct frame *frame);
char *leak_freed_text(const struct heap_rows *rows, const struct heap_row *row);

/* "160 B in 10 blocks that form cycles, and 3.1 KiB that only those lead to" */
char *leak_lost_text(const struct heap_rows *rows, const struct heap_row *row);

#endif

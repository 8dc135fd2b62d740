/* What scans for leaks found, as text and JSON. The profile has a scan, and the rows have a folding. */
#ifndef DECODER_REPORT_LEAKS_LEAKS_REPORT_H
#define DECODER_REPORT_LEAKS_LEAKS_REPORT_H

#include "decoder/analysis/heap/leak_rows.h"

/* What was scanned, and the totals. */
void leaks_print_summary(const struct heap_profile *profile);

/* At most `limit` of each. The held ones are ranked by the rows' sort, or by held bytes if that is by lost.
 * The sites of the rows that are printed are added to `shown`. */
void leaks_print_lost(const struct heap_rows *rows, size_t limit, GArray *shown);
void leaks_print_held(struct heap_rows *rows, size_t limit, GArray *shown);

/* Fields of an object that is open: `totals`, `scans` and `rows`. */
void leaks_json(struct json *json, const struct heap_rows *rows, size_t limit);

#endif

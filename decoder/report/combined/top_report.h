/* One screen of `top`. */
#ifndef DECODER_REPORT_COMBINED_TOP_REPORT_H
#define DECODER_REPORT_COMBINED_TOP_REPORT_H

#include "decoder/analysis/heap/heap_rows.h"

/* The totals at one refresh, from which the next takes its rates. All zero before the first. */
struct top_mark {
    uint64_t time;
    double allocations, bytes;
};

/* `rows` are ranked by growth. Each moves `mark` on to this refresh. */
void top_print(const struct heap_rows *rows, size_t limit, struct top_mark *mark);
void top_print_json(const struct heap_rows *rows, size_t limit, struct top_mark *mark);

#endif

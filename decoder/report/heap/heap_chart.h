/* Pictures of the heap, drawn with characters. */
#ifndef DECODER_REPORT_HEAP_HEAP_CHART_H
#define DECODER_REPORT_HEAP_HEAP_CHART_H

#include "decoder/analysis/heap/heap_profile.h"

/* `width` columns, scaled from 0 to the highest value. The caller frees it. */
char *heap_sparkline(const double *series, size_t count, size_t width);

/* Live bytes over time, with the resident size where it was read. */
void heap_print_chart(const struct heap_profile *profile, unsigned height);

/* Of sizes, and of lifetimes. */
void heap_print_histograms(const struct heap_profile *profile);

#endif

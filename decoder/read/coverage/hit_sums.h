/* What recording_collect gathers for hits: each module's marks, united over all processes. */
#ifndef DECODER_READ_COVERAGE_HIT_SUMS_H
#define DECODER_READ_COVERAGE_HIT_SUMS_H

#include "decoder/read/coverage/module_counts.h"
#include "decoder/read/store/image.h"

/* A block's `count` adds up one of these for each process in which it ran, or could not be watched. */
#define HIT_SUM_RAN UINT64_C(1)
#define HIT_SUM_UNWATCHED (UINT64_C(1) << 32)

struct hit_sum {
    struct module_counts *counts; /* only the functions that were decoded have blocks */
    const char *withdrawal;       /* why some process's probes were taken out, or NULL */
};

/* Adds to a GArray of struct hit_sum. */
void hit_sums_collect(const struct image *image, void *sums);

#endif

/* Adds an image's counters, or the totals of a run's deleted ones, to the sums of all. */
#ifndef DECODER_READ_COVERAGE_COVERAGE_COLLECT_H
#define DECODER_READ_COVERAGE_COVERAGE_COLLECT_H

#include "decoder/read/store/run.h"

/* `collection` is a struct count_sums. */
void coverage_collect(const struct image *image, void *collection);
void coverage_collect_deleted(const struct run *run, void *collection);

#endif

/* Adds an image's counters to the sums of all. */
#ifndef DECODER_READ_COVERAGE_COVERAGE_COLLECT_H
#define DECODER_READ_COVERAGE_COVERAGE_COLLECT_H

#include "decoder/read/store/image.h"

/* `collection` is a struct count_sums. */
void coverage_collect(const struct image *image, void *collection);

#endif

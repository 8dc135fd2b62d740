/* Regions of counters: as they are stored, and (image_read_counters) with `control` applied. */
#ifndef DECODER_READ_STORE_COUNTERS_H
#define DECODER_READ_STORE_COUNTERS_H

#include "decoder/read/store/run.h"

/* The caller frees it. NULL if it is damaged, which has then been added to the problems. */
uint64_t *counters_read_stored(const struct run_image *image, const struct region *region, bool *is_checked);

/* Adds to the problems if the image's file of corrections is missing or damaged. */
void counters_check_corrections(struct run_image *image);

/* A region of 64-bit counters, with `control` applied and its checksum checked. The caller frees it.
 * NULL if it is damaged, which has then been added to the problems. */
uint64_t *image_read_counters(const struct image *image, const struct region *region);

#endif

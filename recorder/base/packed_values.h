/* An array of 64-bit values, most of them 0, as the `runs` of format/file.h. */
#ifndef RECORDER_BASE_PACKED_VALUES_H
#define RECORDER_BASE_PACKED_VALUES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "recorder/format/file.h"

size_t packed_values_size(const uint64_t *values, size_t count);

/* Writes that many bytes, and returns their end. The values must not have changed. */
uint8_t *packed_values_put(uint8_t *next, const uint64_t *values, size_t count);

/* Adds what the runs hold to `values`. False if they are cut short or lead past `count`. */
bool packed_values_add(uint64_t *values, size_t count, const uint8_t *runs, size_t size);

/* Writes the body of a CHUNK_PACKED_REGION, whose `size` is the header's and packed_values_size together. */
void packed_region_fill(struct packed_region_header *body, size_t size, const struct region_header *region,
                        const uint64_t *values, size_t count);

#endif

/* The breakdown of the resident size, as text and JSON. */
#ifndef DECODER_REPORT_HEAP_RESIDENT_REPORT_H
#define DECODER_REPORT_HEAP_RESIDENT_REPORT_H

#include "decoder/analysis/heap/heap_resident.h"
#include "decoder/base/json.h"

/* The recorder's own readings, in one line. Nothing where the present size is known. */
void resident_print_readings(const struct heap_profile *profile);

/* The parts, and the first `limit` lines that pin free space; or why there is no breakdown. */
void resident_print_breakdown(const struct heap_profile *profile, const struct heap_folding *folding,
                              size_t limit);

/* The field `breakdown`. `write_frame` writes the element of each line's `frames`. */
void resident_json_breakdown(struct json *json, const struct heap_profile *profile,
                             const struct heap_folding *folding, size_t limit,
                             void (*write_frame)(void *context, const struct frame *frame), void *context);

#endif

/* Counts a profile's scans, and tells the problems of those that are missing or partial. Each is a loss where
 * the options require scans, and else a note. */
#ifndef DECODER_ANALYSIS_HEAP_SCAN_CAVEATS_H
#define DECODER_ANALYSIS_HEAP_SCAN_CAVEATS_H

#include "decoder/analysis/heap/heap_profile.h"
#include "decoder/read/leaks/leak_decode.h"

void scan_caveats_add_scan(struct heap_profile *profile, const struct heap_options *options,
                           const struct scan_subject *subject, bool lacks_blocks, bool has_unknown_allocator);
void scan_caveats_add_damaged(struct heap_profile *profile, const struct scan_subject *subject);

/* `subjects` are all the struct scan_subject. */
void scan_caveats_add_unscanned(struct heap_profile *profile, const struct heap_options *options,
                                const GArray *subjects);

#endif

/* Takes lines out of a finished profile, and keeps its totals right. */
#ifndef DECODER_ANALYSIS_COVERAGE_COVERAGE_NARROW_H
#define DECODER_ANALYSIS_COVERAGE_COVERAGE_NARROW_H

#include "decoder/analysis/coverage/coverage_profile.h"

/* Of a line number. */
typedef bool line_test(const void *context, uint32_t line);

/* Drops the lines that fail `keeps_line`. A function goes when it loses its last line, or when the line that
 * it starts on fails `keeps_function`, which may be NULL. Returns how many lines went. */
size_t coverage_file_narrow(struct coverage_file *file, line_test *keeps_line, line_test *keeps_function,
                            const void *context);

/* After the last file has been made or narrowed: drops those that are empty, and sets the totals. */
void coverage_profile_add_up(struct coverage_profile *profile);

#endif

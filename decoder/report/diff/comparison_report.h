/* A comparison as text on stdout, and as a JSON object under the name of its kind. */
#ifndef DECODER_REPORT_DIFF_COMPARISON_REPORT_H
#define DECODER_REPORT_DIFF_COMPARISON_REPORT_H

#include "decoder/analysis/diff/comparison.h"
#include "decoder/base/units.h"

/* The totals, and the first `limit` rows that changed. */
void comparison_print(const struct comparison *comparison, size_t limit);
void comparison_json(struct json *json, const struct comparison *comparison, size_t limit);

/* "+1.50 MiB" */
struct short_text comparison_change_text(const struct comparison_field *field, double change);

#endif

/* Compares two profiles of one kind. */
#ifndef DECODER_ANALYSIS_DIFF_COMPARISON_BUILD_H
#define DECODER_ANALYSIS_DIFF_COMPARISON_BUILD_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/diff/comparison.h"
#include "decoder/analysis/heap/heap_rows.h"

/* A comparison points into what it was made from. The heap's rows are by line or by function. */
struct comparison *compare_heap(const struct heap_rows *old, const struct heap_rows *new);
struct comparison *compare_calls(const struct call_profile *old, const struct call_profile *new);
struct comparison *compare_coverage(const struct coverage_profile *old, const struct coverage_profile *new);

#endif

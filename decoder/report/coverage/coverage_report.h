/* A coverage profile as text on stdout and as JSON. */
#ifndef DECODER_REPORT_COVERAGE_COVERAGE_REPORT_H
#define DECODER_REPORT_COVERAGE_COVERAGE_REPORT_H

#include "decoder/analysis/coverage/branch_totals.h"
#include "decoder/analysis/coverage/coverage_profile.h"
#include "decoder/report/next_step.h"

/* Each shows the totals, and the `limit` rows with most lines that never ran. */
void coverage_print_summary(const struct coverage_profile *profile, size_t limit);
void coverage_print_functions(const struct coverage_profile *profile, size_t limit);

/* The totals, and up to `limit` folders. */
void coverage_print_folders(const struct coverage_profile *profile, size_t limit);

/* Each source whole, with the counts beside it. */
void coverage_print_listing(const struct coverage_profile *profile, struct problems *problems);

/* The report's fields, inside an open object. */
void coverage_json_summary(struct json *json, const struct coverage_profile *profile, size_t limit);
void coverage_json_function_rows(struct json *json, const struct coverage_profile *profile, size_t limit);

/* "branches" and "branches_taken", which are null where branches are not known. */
void coverage_json_branches(struct json *json, const struct coverage_profile *profile,
                            struct branch_total total);

extern const struct next_step coverage_next_step;

#endif

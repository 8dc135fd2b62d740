/* Coverage in the formats of other tools. The totals are those of the `coverage` report. */
#ifndef DECODER_REPORT_EXPORT_COVERAGE_EXPORT_H
#define DECODER_REPORT_EXPORT_COVERAGE_EXPORT_H

#include <stdio.h>

#include "decoder/analysis/coverage/coverage_profile.h"

void coverage_write_lcov(FILE *out, const struct coverage_profile *profile, struct problems *problems);
void coverage_write_cobertura(FILE *out, const struct coverage_profile *profile, uint64_t start_wall_ns);

#endif

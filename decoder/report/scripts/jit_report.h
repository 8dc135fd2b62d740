/* A JIT profile as text and as JSON. */
#ifndef DECODER_REPORT_SCRIPTS_JIT_REPORT_H
#define DECODER_REPORT_SCRIPTS_JIT_REPORT_H

#include "decoder/analysis/scripts/jit_profile.h"
#include "decoder/base/json.h"
#include "decoder/report/next_step.h"

/* The totals, and the `limit` positions that abort most. */
void jit_print_summary(const struct jit_profile *profile, size_t limit);

/* The first `limit` attempts and flushes, in order of time. */
void jit_print_traces(const struct jit_profile *profile, size_t limit);

/* The fields totals, rows, aborts and flushes, inside an open object. */
void jit_json_summary(struct json *json, const struct jit_profile *profile, size_t limit);

extern const struct next_step jit_next_step;

#endif

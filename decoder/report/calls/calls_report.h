/* A call profile as text on stdout, and as fields inside an open JSON object. `limit` is a number of rows. */
#ifndef DECODER_REPORT_CALLS_CALLS_REPORT_H
#define DECODER_REPORT_CALLS_CALLS_REPORT_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/base/json.h"
#include "decoder/report/next_step.h"

/* For `report`: one line of totals, and the functions with the most self time. */
void calls_print_summary(const struct call_profile *profile, size_t limit);

/* For `report`: the open and last calls of each thread of a process that died. Nothing if none did. */
void calls_print_deaths(const struct call_profile *profile);

/* The field "threads", with the same. */
void calls_json_deaths(struct json *json, const struct call_profile *profile);

void calls_print_functions(const struct call_profile *profile, enum call_order order, size_t limit);

/* The fields "totals" and "rows". */
void calls_json_functions(struct json *json, const struct call_profile *profile, enum call_order order,
                          size_t limit);

/* Those that the profile lists, and how many there were of each function and reason. */
void calls_print_aborted(const struct call_profile *profile);
void calls_json_aborted(struct json *json, const struct call_profile *profile);

/* The first functions by self time, and the threads that died in a call. */
void calls_json_summary(struct json *json, const struct call_profile *profile, size_t limit);

extern const struct next_step calls_next_step;

#endif

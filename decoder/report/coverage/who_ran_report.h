/* The processes that ran a line, as text on stdout and as JSON. */
#ifndef DECODER_REPORT_COVERAGE_WHO_RAN_REPORT_H
#define DECODER_REPORT_COVERAGE_WHO_RAN_REPORT_H

#include "decoder/analysis/coverage/who_ran.h"
#include "decoder/base/json.h"

void who_ran_print(const struct who_ran *answer, size_t limit);

/* The report's fields, inside an open object. */
void who_ran_json(struct json *json, const struct who_ran *answer, size_t limit);

#endif

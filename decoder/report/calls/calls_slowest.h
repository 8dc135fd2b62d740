/* The slowest calls and their causes, as text on stdout and as fields inside an open JSON object. */
#ifndef DECODER_REPORT_CALLS_CALLS_SLOWEST_H
#define DECODER_REPORT_CALLS_CALLS_SLOWEST_H

#include "decoder/analysis/calls/call_slowest.h"

/* The main causes first. Then the subtree of each one's slowest call, or with `every_subtree`, of all. */
void calls_print_slowest(const struct call_slowest *slowest, bool every_subtree);

/* The fields "medians", "slowest" and "causes". */
void calls_json_slowest(struct json *json, const struct call_slowest *slowest);

#endif

/* Locks and blocking calls by the time lost. `limit` is a number of rows, for each of the two lists. */
#ifndef DECODER_REPORT_CALLS_CALLS_WAITS_H
#define DECODER_REPORT_CALLS_CALLS_WAITS_H

#include "decoder/analysis/calls/call_waits.h"

void calls_print_waits(const struct call_waits *waits, size_t limit);

/* The fields "waits" and "idle_waits", inside an open object. */
void calls_json_waits(struct json *json, const struct call_waits *waits, size_t limit);

/* The row's lock or blocking call, if it has one. */
void calls_append_waited_for(GString *text, const struct wait_row *row, struct symbols *symbols);

#endif

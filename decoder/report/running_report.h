/* The processes that are running, as text and JSON. */
#ifndef DECODER_REPORT_RUNNING_REPORT_H
#define DECODER_REPORT_RUNNING_REPORT_H

#include "decoder/analysis/resident/running_processes.h"
#include "decoder/base/json.h"

enum { RUNNING_ROWS = 5 }; /* where the table stands above another view */

/* The totals, and for a tree its first `limit` processes. Nothing if `running` is NULL. */
void running_print(const struct running_processes *running, size_t limit);

/* How many lines that takes. */
size_t running_line_count(const struct running_processes *running, size_t limit);

/* The field `running`, which is null if `running` is. */
void running_json(struct json *json, const struct running_processes *running);

#endif

/* Finds where in its span a wait was.
 *
 * A wait in the program's own code, such as a preemption, is measured only at the next library call. By then
 * the call that it held up may have ended, so those waits are read ahead. If a span of 5 ms had 1 ms on the
 * processor, then a gap of 4.5 ms between two of its events had at least 3.5 ms of the wait. */
#ifndef DECODER_ANALYSIS_CALLS_WAIT_SPANS_H
#define DECODER_ANALYSIS_CALLS_WAIT_SPANS_H

#include "decoder/analysis/calls/call_wait.h"
#include "decoder/analysis/calls/call_walk.h"

enum { WAIT_SPANS_LEAST_NS = 100 * 1000 };

struct wait_spans *wait_spans_read(struct recording *recording, const struct call_window *window);
void wait_spans_free(struct wait_spans *spans);

/* Whether a wait is proven between two events that follow each other. Ask in order of time. */
bool wait_spans_find(struct wait_spans *spans, uint32_t thread, uint64_t from, uint64_t to,
                     struct call_wait *wait);

/* An EVENT_WAIT, less what wait_spans_find has placed. */
struct call_wait wait_spans_rest(struct wait_spans *spans, const struct event *event);

#endif

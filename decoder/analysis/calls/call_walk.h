/* Rebuilds each thread's stack of calls from a recording's events, for every view of calls to observe.
 *
 * A call is on a stack for one or more stretches: one that was left may come back, as a coroutine's does.
 * So how it ended is only known when it returns, or when its part of the stack is used again. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_WALK_H
#define DECODER_ANALYSIS_CALLS_CALL_WALK_H

#include "decoder/analysis/calls/call_functions.h"
#include "decoder/analysis/calls/call_observer.h"
#include "decoder/read/recording.h"

/* All zero is everything. */
struct call_window {
    uint64_t from, to;   /* nanoseconds; `to` is 0 for the end */
    const bool *threads; /* for each thread of the recording, whether it is wanted; NULL for all */
    bool with_kept;      /* also what --keep-slowest kept; not for adding up */
};

void call_walk(struct recording *recording, struct call_functions *functions,
               const struct call_window *window, struct call_observer *observer);

static inline bool call_window_holds(const struct call_window *window, uint64_t time)
{
    return time >= window->from && (!window->to || time <= window->to);
}

/* The nearest time in the window. */
static inline uint64_t call_window_clip(const struct call_window *window, uint64_t time)
{
    time = MAX(time, window->from);
    return window->to ? MIN(time, window->to) : time;
}

#endif

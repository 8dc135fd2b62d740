/* A recording's calls one by one, nested, as they happened. Holds nothing but the open calls. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_REPLAY_H
#define DECODER_ANALYSIS_CALLS_CALL_REPLAY_H

#include "decoder/analysis/calls/call_values.h"
#include "decoder/analysis/calls/wait_walk.h"

/* All zero is every call. */
struct replay_options {
    struct call_window window; /* calls that overlap it */
    uint64_t min_ns;
    size_t max_depth;
    size_t max_rows;      /* the first so many calls and events; those calls are all closed */
    const char *function; /* a glob: only those calls, each at depth 0, and what is inside them */
};

enum replay_step_kind {
    REPLAY_WHOLE, /* a call with nothing shown inside it */
    REPLAY_OPEN,  /* comes just before the first thing that is shown inside the call */
    REPLAY_CLOSE,
    REPLAY_EVENT, /* a mark, or one of the program's own events */
};

struct replay_step {
    enum replay_step_kind kind;
    uint32_t thread; /* NO_THREAD for a mark */
    size_t depth;    /* from 0 */
    uint64_t start;
    const struct frame *function;
    bool is_continued;         /* the call was entered earlier */
    const uint64_t *arguments; /* XRay's */
    size_t argument_count;
    const struct call_values *values;
    /* These are not for REPLAY_OPEN. */
    uint64_t duration_ns;
    enum call_ending ending;      /* a call that was left may yet be continued */
    uint64_t waited_ns;           /* in the call itself, and in calls inside it that are not shown */
    const struct call_wait *wait; /* the longest of those waits, or NULL */

    const struct event *event;
};

typedef void replay_handler(void *context, const struct replay_step *step);

/* Returns how many rows `max_rows` left out. */
size_t call_replay(struct recording *recording, struct symbols *symbols, const struct replay_options *options,
                   replay_handler *handler, void *context);

#endif

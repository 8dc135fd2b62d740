/* The time that threads lost to each lock and each blocking call. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_WAITS_H
#define DECODER_ANALYSIS_CALLS_CALL_WAITS_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/calls/wait_walk.h"

/* One static lock, all the locks that one line takes, one function as one caller calls it, or all waits for
 * a processor. */
struct wait_row {
    bool is_idle; /* see idle_paths.h */
    uint64_t waits, total_ns;
    struct call_wait longest;
    /* Of the longest; a frame may be NULL. */
    uint32_t thread;
    const struct frame *function; /* the innermost open call */
    const struct frame *caller;   /* the innermost of the program's own, which may be that one */
};

struct call_waits {
    const struct call_profile *profile;
    GArray *rows; /* struct wait_row: those that delayed work, then the idle ones; each by total time */
    size_t delaying_count;
    uint64_t delaying_ns, idle_ns;
};

/* The profile was built with the same window. */
struct call_waits *call_waits_build(const struct call_profile *profile, const struct call_window *window);
void call_waits_free(struct call_waits *waits);

#endif

/* A walk of calls that also tells of each wait as it ends, and for a lock, who held it. */
#ifndef DECODER_ANALYSIS_CALLS_WAIT_WALK_H
#define DECODER_ANALYSIS_CALLS_WAIT_WALK_H

#include "decoder/analysis/calls/call_walk.h"
#include "decoder/read/wait_kinds.h"

enum { HOLDER_MAX_CALLEES = 6 };

/* Where several threads held the lock in turn, the one that had it for the longest part of the wait. */
struct lock_holder {
    uint32_t tid; /* 0 if it is not known */
    const char *thread_name;
    uint64_t held_ns, until;      /* that part, and its end */
    const struct frame *function; /* the innermost that it was in for most of that part, and at its end */
    /* The calls inside that one which took most of the part, from the outermost. */
    const struct frame *callees[HOLDER_MAX_CALLEES];
    size_t callee_count;
};

/* Plain data, which lasts as long as the recording and its symbols. A frame that is not known is NULL. */
struct call_wait {
    enum wait_kind kind;
    uint64_t start, end, ns; /* it was off the processor for `ns` of that time */
    bool is_guessed;
    bool is_unfinished; /* it gave up, or still waited at the end */
    /* The rest is only for a mutex or rwlock. */
    uint64_t lock; /* its address; else 0 */
    enum lock_mode mode;
    const struct location *variable; /* NULL unless it is static */
    const struct location *site;     /* the return address of the call that takes it; may be NULL */
    struct lock_holder holder;
};

/* The wait belongs to the outermost `depth` of the lane's calls. */
typedef void wait_handler(struct call_observer *observer, struct call_lane *lane, size_t depth,
                          const struct call_wait *wait);

/* As call_walk. A holder is found even in a thread that is not wanted. Of the observer, `stray_exit` is not
 * called, and a call's `is_counted` ignores whether its thread is wanted. */
void wait_walk(struct recording *recording, struct call_functions *functions,
               const struct call_window *window, struct call_observer *observer, wait_handler *handler);

/* Whether the program had no part in it: others had the processor, or the recorder did. */
static inline bool wait_is_imposed(enum wait_kind kind)
{
    return kind == WAIT_PROCESSOR || kind == WAIT_RECORDER;
}

/* The lock's variable, as in "server.table_lock", or NULL. */
const char *wait_lock_name(const struct call_wait *wait, struct symbols *symbols);

/* The program's own line that takes the lock, or NULL. */
const struct frame *wait_lock_site(const struct call_wait *wait, struct symbols *symbols);

/* The innermost of the lane's first `depth` calls that is of the program's own code, or NULL. */
const struct frame *wait_own_function(const struct call_functions *functions, const struct call_lane *lane,
                                      size_t depth);

#endif

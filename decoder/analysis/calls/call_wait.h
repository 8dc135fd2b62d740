/* One wait of a thread, and for a lock, who held it. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_WAIT_H
#define DECODER_ANALYSIS_CALLS_CALL_WAIT_H

#include "decoder/read/wait_kinds.h"
#include "decoder/symbols/frame.h"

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
    const struct frame *taker;       /* the innermost of the program's own functions */
    uint64_t free_ns;                /* for how much of the wait nobody held it */
    struct lock_holder holder;
};

/* Whether the program had no part in it: others had the processor, or the recorder did. */
static inline bool wait_is_imposed(enum wait_kind kind)
{
    return kind == WAIT_PROCESSOR || kind == WAIT_RECORDER;
}

#endif

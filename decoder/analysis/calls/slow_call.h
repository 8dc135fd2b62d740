/* One call beside its function's median call: where the difference is, and what caused it. */
#ifndef DECODER_ANALYSIS_CALLS_SLOW_CALL_H
#define DECODER_ANALYSIS_CALLS_SLOW_CALL_H

#include "decoder/analysis/calls/call_subtree.h"

/* A callee or a kind of wait at one path, in this call and in the median call. */
struct call_part {
    uint32_t function; /* CALL_NO_FUNCTION for waits */
    uint32_t depth;    /* 0 for the call itself */
    struct call_figures figures, median;
    struct call_values *values; /* of the longest call */
    struct call_wait *wait;     /* the longest wait; NULL for a callee */
};

enum cause_kind {
    CAUSE_WAIT,
    CAUSE_CALLEES,  /* many calls, none of which is slow by itself */
    CAUSE_OWN_TIME, /* the function's own code, or whatever was not recorded inside it */
    CAUSE_NOT_KEPT, /* the ring had no room for that part of the call */
};

enum { CAUSE_MAX_WAY = 4 };

struct call_cause {
    enum cause_kind kind;
    /* The one that waits, or the innermost single call that holds most of the extra time. */
    uint32_t function;
    uint32_t caller; /* the nearest of the program's own around that, or CALL_NO_FUNCTION */
    /* The calls on the way there that the median call lacks, from the outermost. */
    uint32_t way[CAUSE_MAX_WAY];
    size_t way_count;
    struct call_figures figures, median; /* of that function there, or of its waits */
    uint64_t imposed_ns;                 /* in the whole call */
    struct call_wait wait;               /* for CAUSE_WAIT */
    uint32_t callee;                     /* for CAUSE_CALLEES: the one with the most extra time */
    struct call_figures callee_figures, callee_median;
};

struct slow_call {
    uint32_t thread;
    uint64_t start;
    enum call_ending ending;
    bool is_slow; /* else it is too close to the median for its cause to mean much */
    struct call_cause cause;
    GArray *parts; /* struct call_part: the call, then those that matter, each before its children */
    GArray *path;  /* struct call_part: the call, then the callee that took longest at each level */
    /* The cause's wait, or else the longest that is not imposed; NULL if there is none. */
    const struct call_wait *wait;
};

struct call_comparison {
    const struct call_functions *functions;
    const struct call_subtree *tree, *median; /* both finished; `median` may be NULL */
    GArray *twins;                            /* uint32_t: scratch memory, which the caller owns */
};

/* Call it before slow_call_new. */
struct call_cause slow_call_find_cause(const struct call_comparison *comparison);

/* A GRcBox. */
struct slow_call *slow_call_new(const struct call_comparison *comparison, const struct call_cause *cause,
                                const struct open_call *call, enum call_ending ending);
void slow_call_release(gpointer call);

static inline const struct call_part *slow_call_whole(const struct slow_call *call)
{
    return &g_array_index(call->parts, struct call_part, 0);
}

#endif

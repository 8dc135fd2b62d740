/* Counts and times of a recording's calls, by function and as a tree.
 *
 * A call counts where it was entered: in that thread, and in the window that holds its entry. Its time is
 * counted while it is open on a thread's stack and inside the window, so a suspended coroutine takes none.
 * Memory follows the number of functions and of distinct paths, not of events. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_PROFILE_H
#define DECODER_ANALYSIS_CALLS_CALL_PROFILE_H

#include "decoder/analysis/calls/call_ending.h"
#include "decoder/read/recording.h"
#include "decoder/symbols/symbols.h"

/* All zero is everything, without the tree. */
struct call_options {
    uint64_t from, to;   /* nanoseconds; `to` is 0 for the end */
    const bool *threads; /* for each thread of the recording, whether to count it; NULL for all */
    bool with_tree, with_edges;
    bool fold_recursion;  /* in the tree, a function that calls itself stays in its node */
    size_t aborted_limit; /* how many aborted calls to list, from the first */
};

struct call_figures {
    uint64_t calls, aborted;
    uint64_t short_calls; /* among `calls`: only counted, so in no other figure, and in no node or edge */
    uint64_t total_ns;    /* a function's counts recursion once */
    uint64_t self_ns;
    uint64_t allocations, bytes; /* made while this was the innermost recorded call */
};

/* A compiler's copies of one function are one. */
struct call_function {
    const struct frame *definition; /* name, file, line and module */
    uint32_t location;              /* of one of its copies */
    struct call_figures figures;
    uint64_t endings[CALL_ENDING_COUNT];
    /* Of single calls whose end was seen. The percentiles are within 1%. Each is 0 if it is not known. */
    uint64_t timed_calls, min_ns, median_ns, p99_ns, max_ns;
    bool lacks_long_calls; /* a percentile falls among them, and a ring has dropped them all */
    bool is_idle;          /* a library call in which a loop waits for work; set by call_outlier_find */
    bool was_untimed;      /* for a while its calls did not read the clock */
};

/* One path of calls. Node 0 is the root, has no function, and has the sum of its children's total time.
 * A parent comes before its children, and a node's total time is its self time plus theirs. */
struct call_node {
    uint32_t parent;
    uint32_t first_child, next_sibling; /* 0: none. Children are in order of total time, largest first. */
    uint32_t function;                  /* index into `functions` */
    struct call_figures figures;
};

/* `caller` is CALL_NO_FUNCTION for calls that no recorded function made. */
struct call_edge {
    uint32_t caller, callee;
    uint64_t calls, total_ns;
};

#define CALL_NO_FUNCTION UINT32_MAX

enum { CALL_RECENT_COUNT = 8 };

struct call_moment {
    uint32_t function;
    uint64_t start, duration_ns;
};

/* A thread as it was at its end, or at the end of the recording. */
struct call_thread {
    uint32_t thread; /* index into the recording's threads */
    enum call_ending ending;
    GArray *open_calls;                           /* struct call_moment, from the outermost */
    struct call_moment recent[CALL_RECENT_COUNT]; /* the last calls that ended, oldest first */
    size_t recent_count;
};

struct aborted_call {
    struct call_moment call;
    uint32_t thread;
    enum call_ending ending;
};

/* A function whose calls were not recorded. */
struct unmeasured_callee {
    const char *name, *module, *reason;
};

struct call_profile {
    struct recording *recording;
    struct symbols *symbols;
    GArray *functions;  /* struct call_function, in no order */
    GArray *nodes;      /* struct call_node; empty unless `with_tree` */
    GArray *edges;      /* struct call_edge; empty unless `with_edges` */
    GArray *threads;    /* struct call_thread, for those that ended with open calls or with their process */
    GArray *aborted;    /* struct aborted_call, in order of entry */
    GArray *unmeasured; /* struct unmeasured_callee */
    struct call_figures totals; /* `total_ns` and `self_ns` are both the sum of the self times */
    bool has_allocations;
    bool lacks_short_calls; /* the recording counted some, but not by time or thread as the options ask */
};

/* An empty one, for call_profile_build to fill. */
struct call_profile *call_profile_new(struct recording *recording, struct symbols *symbols);
void call_profile_free(struct call_profile *profile);

/* For one of its four durations. A 0 can also be a call that was too quick for the clock. */
static inline bool call_function_knows(const struct call_profile *profile,
                                       const struct call_function *function, uint64_t ns)
{
    return ns || (function->timed_calls && !function->figures.short_calls && !profile->lacks_short_calls);
}

/* Whether that duration is one of a call that was shorter than the recording's min_time_ns. */
static inline bool call_function_is_below(const struct call_function *function, uint64_t ns)
{
    return !ns && function->figures.short_calls && !function->lacks_long_calls;
}

#define CALL_ORDER_WORDS "self|total|calls|aborted|min|median|p99|max|allocations|bytes|name"
enum call_order {
    CALL_ORDER_SELF,
    CALL_ORDER_TOTAL,
    CALL_ORDER_CALLS,
    CALL_ORDER_ABORTED,
    CALL_ORDER_MIN,
    CALL_ORDER_MEDIAN,
    CALL_ORDER_P99,
    CALL_ORDER_MAX,
    CALL_ORDER_ALLOCATIONS,
    CALL_ORDER_BYTES,
    CALL_ORDER_NAME,
};

void call_figures_add(struct call_figures *sum, const struct call_figures *part);

/* The figure that `order` ranks by; the self time for an order that is none of these figures. */
uint64_t call_figures_weight(const struct call_figures *figures, enum call_order order);

/* const struct call_function *, largest first, less those with nothing in the window. The caller unrefs it.
 */
GPtrArray *call_profile_ranked(const struct call_profile *profile, enum call_order order);

/* uint32_t: the functions with this name, or that this glob matches, by total time. The caller unrefs it. */
GArray *call_profile_find(const struct call_profile *profile, const char *wanted);

static inline const struct call_function *call_profile_function(const struct call_profile *profile,
                                                                uint32_t index)
{
    return &g_array_index(profile->functions, struct call_function, index);
}

static inline uint32_t call_profile_index(const struct call_profile *profile,
                                          const struct call_function *function)
{
    return (uint32_t)(function - call_profile_function(profile, 0));
}

static inline const struct call_node *call_profile_node(const struct call_profile *profile, uint32_t index)
{
    return &g_array_index(profile->nodes, struct call_node, index);
}

#endif

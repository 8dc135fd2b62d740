/* The slowest single calls of some functions, and their causes. Memory follows the number of calls that are
 * kept and of distinct causes, not of calls made. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_SLOWEST_H
#define DECODER_ANALYSIS_CALLS_CALL_SLOWEST_H

#include "decoder/analysis/calls/slow_call.h"

enum { SLOW_FACTOR = 3, SLOWEST_MAX_CALLS = 10000 };

struct slowest_function {
    uint32_t function; /* index into the profile's */
    uint64_t median_ns;
    enum {
        MEDIAN_NONE,  /* too few calls are known: every one counts as slow */
        MEDIAN_SHORT, /* it left no events, and `median_ns` is the recording's min-time */
        MEDIAN_KNOWN,
    } median;
    uint64_t slow_calls; /* those that took SLOW_FACTOR times the median */
    uint64_t slowest_ns; /* of those that have events */
};

/* The slow calls that have one cause. */
struct cause_group {
    uint64_t calls, lost_ns; /* the time above their medians */
    struct slow_call *slowest;
    const char *import;  /* for own time without library calls: what it may have waited in; else NULL */
    bool is_unexplained; /* in a function that is mostly quick, and calls nothing that waits */
};

struct call_slowest {
    const struct call_profile *profile;
    struct call_functions numbered; /* what the calls' function numbers stand for */
    GArray *functions;              /* struct slowest_function, by their slowest calls */
    GPtrArray *calls;               /* struct slow_call *, slowest first */
    GArray *causes;                 /* struct cause_group, by their slowest calls */
    bool has_library_calls;
};

/* `chosen` holds indexes into the profile's functions, which was built with the same window. Keeps `limit`
 * calls, and with `with_each_cause` also the slowest of each cause. */
struct call_slowest *call_slowest_build(const struct call_profile *profile, const GArray *chosen,
                                        const struct call_window *window, size_t limit, bool with_each_cause);
void call_slowest_free(struct call_slowest *slowest);

/* const struct cause_group *: at most `limit`, in their order. An unexplained one may be mere
 * preemption, so all but one of those give way to the others. The caller unrefs it. */
GPtrArray *call_slowest_main_causes(const struct call_slowest *slowest, size_t limit);

#endif

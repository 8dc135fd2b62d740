/* How the views of the slowest calls tell of a call and its cause. */
#ifndef DECODER_REPORT_CALLS_SLOWEST_WORDS_H
#define DECODER_REPORT_CALLS_SLOWEST_WORDS_H

#include "decoder/analysis/calls/call_slowest.h"

/* "handle (server.c:40): 900 calls, median 2 ms; 3 took over 6 ms." */
void slowest_append_function(GString *text, const struct call_slowest *slowest,
                             const struct slowest_function *function);

/* "handle(id=7) = 0" */
void slowest_append_call(GString *text, const struct call_slowest *slowest, const struct call_part *part);

/* A row of a call's subtree: a wait, one call with its arguments, or the name of a function. */
void slowest_append_part(GString *text, const struct call_slowest *slowest, const struct call_part *part);

/* "waiting for table_lock in look_up" */
void slowest_append_cause(GString *text, const struct call_slowest *slowest, const struct call_cause *cause,
                          bool with_line);

/* What speaks for the cause, such as who held the lock; or NULL. The caller frees it. */
char *slowest_evidence(const struct call_slowest *slowest, const struct cause_group *group);

static inline const struct frame *slowest_frame(const struct call_slowest *slowest, uint32_t function)
{
    return call_functions_get(&slowest->numbered, function)->definition;
}

static inline const char *slowest_name(const struct call_slowest *slowest, uint32_t function)
{
    return symbols_short_name(slowest->profile->symbols, slowest_frame(slowest, function)->function);
}

static inline bool slowest_has_only_long_calls(const struct call_slowest *slowest)
{
    return slowest->profile->recording->settings.min_time_ns > 0;
}

#endif

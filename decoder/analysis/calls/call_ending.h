/* How a call ended. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_ENDING_H
#define DECODER_ANALYSIS_CALLS_CALL_ENDING_H

#include <stdbool.h>

enum call_ending {
    CALL_RETURNED,
    CALL_UNWOUND, /* left by an exception or a switch of stacks, and never resumed */
    CALL_LONGJMP,
    CALL_EXCEPTION,
    CALL_THREAD_EXIT,
    CALL_PROCESS_EXIT,
    CALL_EXEC,
    CALL_SIGNAL,
    CALL_PROCESS_DEATH, /* nobody saw how */
    CALL_SUMMARISED,    /* aborted: a ring kept the count but not the reason */
    CALL_UNSEEN,        /* the process is running, or the call's end was not recorded */
    CALL_ENDING_COUNT
};

static inline bool call_ending_is_abort(enum call_ending ending)
{
    return ending != CALL_RETURNED && ending != CALL_UNSEEN;
}

/* One word, as JSON has it. */
static inline const char *call_ending_name(enum call_ending ending)
{
    static const char *const names[CALL_ENDING_COUNT] = {
        [CALL_RETURNED] = "returned",
        [CALL_UNWOUND] = "unwound",
        [CALL_LONGJMP] = "longjmp",
        [CALL_EXCEPTION] = "exception",
        [CALL_THREAD_EXIT] = "thread_exit",
        [CALL_PROCESS_EXIT] = "process_exit",
        [CALL_EXEC] = "exec",
        [CALL_SIGNAL] = "signal",
        [CALL_PROCESS_DEATH] = "process_death",
        [CALL_SUMMARISED] = "unknown",
        [CALL_UNSEEN] = "open",
    };
    return names[ending];
}

#endif

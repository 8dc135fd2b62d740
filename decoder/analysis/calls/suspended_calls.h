/* The calls of one process that were left without a return, by their stack pointers.
 *
 * A longjmp and a switch of coroutines look alike when they happen. The difference shows later: a coroutine's
 * calls go on, while an abandoned call's part of the stack is used by another. */
#ifndef DECODER_ANALYSIS_CALLS_SUSPENDED_CALLS_H
#define DECODER_ANALYSIS_CALLS_SUSPENDED_CALLS_H

#include "decoder/analysis/calls/call_observer.h"

/* Calls that were left together and lie close to each other. */
struct suspended_group {
    uint64_t time;
    uint32_t thread;
    GArray *calls; /* struct open_call, from the innermost, so by rising stack pointer */
};

struct suspended_calls {
    GTree *groups;      /* innermost stack pointer -> struct suspended_group */
    GTree *early_exits; /* stack pointer -> an exit on one thread of a call that another has not yet been seen
                           to leave */
    size_t count;
    struct call_observer *observer; /* hears of the calls that are concluded here */
};

void suspended_calls_init(struct suspended_calls *suspended, struct call_observer *observer);

/* Concludes every call that is still suspended, or with `unseen`, gives up knowing how they ended. */
void suspended_calls_deinit(struct suspended_calls *suspended, bool unseen);

/* `call` has its stack pointer and ending. */
void suspended_calls_add(struct suspended_calls *suspended, const struct open_call *call, uint32_t thread,
                         uint64_t time);

/* Each takes out a suspended call and those around it, and returns them from the innermost; else NULL. The
 * caller unrefs the array. */
GArray *suspended_calls_take_caller(struct suspended_calls *suspended, uint64_t entry_stack_pointer);
GArray *suspended_calls_take_exited(struct suspended_calls *suspended, const struct event *exit,
                                    uint32_t function);

/* For an exit that matched nothing. */
void suspended_calls_note_exit(struct suspended_calls *suspended, const struct event *exit,
                               uint32_t function);

/* Whether `exit`, which has a stack pointer, may be this call's. */
bool call_is_ended_by(const struct open_call *call, const struct event *exit, uint32_t function);

#endif

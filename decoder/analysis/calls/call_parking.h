/* The calls of one process that were left without a return, by their place on the stack.
 *
 * A longjmp and a switch of coroutines look alike when they happen. The difference shows later: a coroutine's
 * calls go on, while the place of an abandoned call is used by another. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_PARKING_H
#define DECODER_ANALYSIS_CALLS_CALL_PARKING_H

#include "decoder/analysis/calls/call_walk.h"

/* Calls that were left together and lie close to each other. */
struct parked_calls {
    uint64_t time;
    uint32_t thread;
    GArray *calls; /* struct open_call, from the innermost, so by rising place */
};

struct call_parking {
    GTree *parked;      /* innermost place -> struct parked_calls */
    GTree *early_exits; /* place -> an exit on one thread of a call that another has not yet been seen to
                           leave */
    size_t count;
    struct call_observer *observer; /* hears of the calls that are settled here */
};

void call_parking_init(struct call_parking *parking, struct call_observer *observer);

/* Settles every call that is still parked, or with `unseen`, gives up knowing how they ended. */
void call_parking_deinit(struct call_parking *parking, bool unseen);

/* `call` has its place and ending. */
void call_parking_add(struct call_parking *parking, const struct open_call *call, uint32_t thread,
                      uint64_t time);

/* Each takes out a parked call and those around it, and returns them from the innermost; else NULL. The
 * caller unrefs the array. */
GArray *call_parking_take_caller(struct call_parking *parking, uint64_t entry_place);
GArray *call_parking_take_exited(struct call_parking *parking, const struct event *exit, uint32_t function);

/* For an exit that matched nothing. */
void call_parking_note_exit(struct call_parking *parking, const struct event *exit, uint32_t function);

/* Whether `exit`, which has a place, may be this call's. */
bool call_is_ended_by(const struct open_call *call, const struct event *exit, uint32_t function);

#endif

/* Tells the waits of a loop that has nothing to do from those that delay work, by the shape of the calls.
 *
 * A loop's *steps* are the outermost functions that a thread calls again and again. A wait that could be one
 * for work (not for a lock, nor to write) is idle in three cases:
 *
 *     main { poll; handle }                  it is outside every step
 *     worker { next_job { wait }; run }      its step does little else, and the loop has another
 *     run { turn { epoll_wait; dispatch } }  it is a poll, a condition or an opening read, most turns have
 *                                            it, and the loop has no other idle wait as far out
 *
 * Without library calls, a function's own time counts as a wait if its code calls something that waits. */
#ifndef DECODER_ANALYSIS_CALLS_IDLE_PATHS_H
#define DECODER_ANALYSIS_CALLS_IDLE_PATHS_H

#include "decoder/analysis/calls/call_tree.h"
#include "decoder/analysis/calls/wait_walk.h"

struct idle_paths {
    const struct call_profile *profile;
    const struct call_functions *functions; /* numbered as the profile's */
    struct call_tree tree;
    GArray *paths;              /* by node */
    struct number_map visitors; /* a thread and an outermost node that it has entered */
};

void idle_paths_init(struct idle_paths *idle, const struct call_profile *profile,
                     const struct call_functions *functions);
void idle_paths_deinit(struct idle_paths *idle);

/* For an observer to pass on. They use a call's `node` and `children_ns`. */
void idle_paths_begin(struct idle_paths *idle, const struct call_lane *lane, struct open_call *call);
void idle_paths_end(struct idle_paths *idle, const struct call_lane *lane, struct open_call *call,
                    uint64_t time);

/* Returns the wait's node. */
uint32_t idle_paths_wait(struct idle_paths *idle, const struct call_lane *lane, size_t depth,
                         const struct call_wait *wait);

/* After the walk, and before the two that follow. */
void idle_paths_judge(struct idle_paths *idle);

bool idle_paths_is_idle(const struct idle_paths *idle, uint32_t node, enum wait_kind kind);

/* For each function, whether some of its calls hold an idle wait. The caller frees it. */
bool *idle_paths_functions(const struct idle_paths *idle);

#endif

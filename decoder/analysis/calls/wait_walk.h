/* A walk of calls that also tells of each wait as it ends, and for a lock, who held it. */
#ifndef DECODER_ANALYSIS_CALLS_WAIT_WALK_H
#define DECODER_ANALYSIS_CALLS_WAIT_WALK_H

#include "decoder/analysis/calls/call_wait.h"
#include "decoder/analysis/calls/call_walk.h"

/* The wait belongs to the outermost `depth` of the lane's calls. */
typedef void wait_handler(struct call_observer *observer, struct call_lane *lane, size_t depth,
                          const struct call_wait *wait);

/* As call_walk. A holder is found even in a thread that is not wanted. Of the observer, `stray_exit` is not
 * called, and a call's `is_counted` ignores whether its thread is wanted. */
void wait_walk(struct recording *recording, struct call_functions *functions,
               const struct call_window *window, struct call_observer *observer, wait_handler *handler);

/* The lock's variable, as in "server.table_lock", or NULL. */
const char *wait_lock_name(const struct call_wait *wait, struct symbols *symbols);

/* The program's own line that takes the lock, or NULL. */
const struct frame *wait_lock_site(const struct call_wait *wait, struct symbols *symbols);

/* The innermost of the lane's first `depth` calls that is of the program's own code, or NULL. */
const struct frame *wait_own_function(const struct call_functions *functions, const struct call_lane *lane,
                                      size_t depth);

#endif

/* Tells waiting from working, by the thread's CPU time.
 *
 * Reading that takes a system call, and nobody knows at its start that a call will be long. So a thread takes
 * a sample at a *boundary*, the start or end of a library call or of one that --functions chose, only if its
 * last one is WAIT_GRAIN_NS old. Of a stretch between two boundaries, whatever exceeds all CPU time since the
 * earlier sample was spent off the processor. That is never too much, and too little by at most the grain. */
#ifndef RECORDER_LIBCALLS_WAITS_H
#define RECORDER_LIBCALLS_WAITS_H

#include "recorder/os/clock.h"

enum { WAIT_GRAIN_NS = 50000 };

/* In ticks. The stubs read and write it too. */
struct wait_times {
    uint64_t boundary; /* the latest */
    uint64_t due;      /* the next sample */
};

extern INTERNAL __thread struct wait_times wait_times;

/* Passes a boundary, or gives false where waits_sample has to. Uses no vector register. */
static inline bool waits_pass_boundary(void)
{
    uint64_t now = clock_ticks();
    if (unlikely(now >= wait_times.due))
        return false;
    wait_times.boundary = now;
    return true;
}

/* Records any wait since the last boundary. `function` is the key of the library call that ends here, or 0.
 */
void waits_sample(uintptr_t function);

/* A boundary after a wait that has a record of its own. */
void waits_skip(void);

void waits_forget_parent(void);

#endif

/* Keeps sleeping threads from running any code, without stopping them. Stopping a thread and letting it go
 * takes some 30 microseconds, so a thousand would hold up the busy ones for too long.
 *
 * One at a time, each is made to start its system call again with a stop at its end. It sleeps as before, and
 * stops only if it wakes. A thread of ours is their tracer, and its end lets them all go at once, unwoken. */
#ifndef DECODER_PTRACE_SLEEPER_FENCE_H
#define DECODER_PTRACE_SLEEPER_FENCE_H

#include "decoder/ptrace/tracee.h"

struct sleeper_fence {
    pid_t pid;
    /* May be NULL. Whether a thread that sleeps there has to be stopped all the same. */
    bool (*must_stop)(const void *context, uint64_t pc);
    const void *context;

    GArray *sleepers; /* struct tracee, with the registers that each sleeps with */
    GArray *frames;   /* struct signal_frame, on their stacks */
    GThread *tracer;
    pid_t tracer_id;
    GAsyncQueue *is_raised, *may_end;
};

/* Needs the first three members. Leaves out the first few threads, and those that do not sleep on. */
void sleeper_fence_raise(struct sleeper_fence *fence);
void sleeper_fence_lower(struct sleeper_fence *fence);

#endif

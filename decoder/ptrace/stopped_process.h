/* All threads of a process, stopped at one moment. tracee.h says what holds for each. */
#ifndef DECODER_PTRACE_STOPPED_PROCESS_H
#define DECODER_PTRACE_STOPPED_PROCESS_H

#include "decoder/ptrace/sleeper_fence.h"

struct stopped_process {
    pid_t pid;
    GArray *threads;             /* struct tracee; at least one */
    struct sleeper_fence *fence; /* holds the rest; NULL if there is none */
    int64_t stopped_at;          /* by g_get_monotonic_time, when the first was asked to stop */
};

/* Also stops the threads that start meanwhile. On failure the process runs on, and needs no release. */
bool process_stop(struct stopped_process *process, pid_t pid, struct error *error);

/* The same for a caller that only needs no code to run. It raises the fence, and process_release lowers it.
 */
bool process_hold(struct stopped_process *process, struct sleeper_fence *fence, struct error *error);

/* Of struct signal_frame: those on its threads' stacks. */
GArray *process_signal_frames(const struct stopped_process *process);

/* Returns for how many microseconds it was stopped. */
int64_t process_release(struct stopped_process *process);

static inline struct tracee *process_thread(const struct stopped_process *process, unsigned index)
{
    return &g_array_index(process->threads, struct tracee, index);
}

#endif

/* All threads of a process, stopped at one moment. tracee.h says what holds for each. */
#ifndef DECODER_PTRACE_STOPPED_PROCESS_H
#define DECODER_PTRACE_STOPPED_PROCESS_H

#include "decoder/ptrace/tracee.h"

struct stopped_process {
    pid_t pid;
    GArray *threads;    /* struct tracee; at least one */
    int64_t stopped_at; /* by g_get_monotonic_time, when the first was asked to stop */
};

/* Also stops the threads that start meanwhile. On failure the process runs on, and needs no release. */
bool process_stop(struct stopped_process *process, pid_t pid, struct error *error);

/* The same for all but one that is our tracee already. There may be none. */
bool process_stop_others(struct stopped_process *process, const struct tracee *own, struct error *error);

/* Returns for how many microseconds it was stopped. */
int64_t process_release(struct stopped_process *process);

static inline struct tracee *process_thread(const struct stopped_process *process, unsigned index)
{
    return &g_array_index(process->threads, struct tracee, index);
}

#endif

/* A frozen copy of a process's memory, to be read while the process runs on.
 *
 * The copy is a child of the process that never runs, holds none of its descriptors, sends it no SIGCHLD and
 * is not seen by its `wait`. It dies with the thread that made it. Shared mappings are not frozen, and those
 * marked MADV_DONTFORK or MADV_WIPEONFORK are missing or zero. */
#ifndef DECODER_PTRACE_PROCESS_COPY_H
#define DECODER_PTRACE_PROCESS_COPY_H

#include "decoder/ptrace/borrowed_thread.h"
#include "decoder/ptrace/stopped_process.h"

struct process_copy {
    struct tracee tracee;
    pid_t parent;
    long pid_in_parent; /* which may be in another PID namespace */
    struct borrowed_code code;
};

/* `code` is from borrowed_code_find. On failure the process is as it was, and still stopped. */
bool process_copy_make(struct process_copy *copy, struct stopped_process *process,
                       const struct borrowed_code *code, struct error *error);

/* Ends the copy. The process must be running: it is stopped for a moment, to collect its child. */
void process_copy_discard(struct process_copy *copy);

#endif

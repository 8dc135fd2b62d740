/* Finds where signals have interrupted the threads of another process. Such a thread goes on there when its
 * handler returns. A frame may be stale: changing that does no harm. */
#ifndef DECODER_PTRACE_SIGNAL_FRAMES_H
#define DECODER_PTRACE_SIGNAL_FRAMES_H

#include "decoder/ptrace/tracee.h"

struct signal_frame {
    uint64_t pc;
    uint64_t slot; /* the address that holds it */
};

/* Appends those on the stack of a thread that is not running. */
void signal_frames_of_thread(const struct tracee *tracee, GArray *frames);

/* Appends those anywhere in memory. False if there is too much of it to hold threads for. */
bool signal_frames_of_process(pid_t tid, GArray *frames);

/* Whether a signal has ever interrupted code on a stack that is no thread's own. Its handler may then have
 * switched to another coroutine. The process runs on meanwhile. */
bool signal_frames_are_on_coroutines(pid_t tid);

#endif

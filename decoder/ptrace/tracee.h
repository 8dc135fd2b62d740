/* One thread of another process, stopped and let go so that it cannot tell: its signals are passed on, and a
 * system call that the stop would have failed with EINTR starts again.
 *
 * The kernel takes requests for a tracee only from the thread that seized it. One that never stopped cannot
 * be let go until that thread ends, so a command that goes on afterwards traces from a thread of its own. */
#ifndef DECODER_PTRACE_TRACEE_H
#define DECODER_PTRACE_TRACEE_H

#include <signal.h>

#include "decoder/base/error.h"
#include "decoder/ptrace/registers.h"

enum tracee_state { TRACEE_RUNNING, TRACEE_STOPPED, TRACEE_GONE /* ended, or let go */ };

enum { TRACEE_PATIENCE_US = 2 * G_USEC_PER_SEC, TRACEE_SYSCALL_STOP = SIGTRAP | 0x80 };

struct tracee {
    pid_t pid, tid;
    enum tracee_state state;
    bool is_job_stopped;               /* by SIGSTOP or the like; it stays so when it is let go */
    struct thread_registers registers; /* while it is stopped: those that it will go on with */
    struct sleep_note sleep;
};

/* For a process with SIGCHLD blocked, in which one thread waits at a time. It then sleeps until a tracee
 * stops, where polling would give the processor away for a whole turn on a busy machine. */
void tracee_wake_at_stops(void);

/* Does not stop it. A thread that has ended is no error: its state is TRACEE_GONE. */
bool tracee_seize(struct tracee *tracee, pid_t pid, pid_t tid, struct error *error);

/* Asks a running tracee to stop, without waiting. */
void tracee_interrupt(const struct tracee *tracee);

/* Waits for that stop until `deadline`, on the clock of g_get_monotonic_time. True if it is stopped. */
bool tracee_await_stop(struct tracee *tracee, int64_t deadline);

/* The next change of a running tracee, as waitpid gives it. False at the deadline, or if it has ended. */
bool tracee_await_status(struct tracee *tracee, int64_t deadline, int *status);

/* Acts on such a status: the tracee is stopped, or it is on its way to a stop. */
void tracee_take_stop(struct tracee *tracee, int status);

/* Takes a tracee from the end of a system call to the kind of stop that an interrupt gives. Its `registers`
 * stay as they are. False if it has ended. */
bool tracee_stop_again(struct tracee *tracee);

/* Stops it first if need be. Safe in every state. */
void tracee_release(struct tracee *tracee);

#endif

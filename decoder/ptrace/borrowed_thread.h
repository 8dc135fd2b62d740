/* Makes system calls in a stopped thread, and puts everything back.
 *
 * No code of the process is changed. Each call returns into a signal frame on the thread's stack that holds
 * its own registers and signal mask. We stop it before that; but if this command is killed, the thread
 * finishes the call, returns through the frame, and goes on as if nothing had happened. */
#ifndef DECODER_PTRACE_BORROWED_THREAD_H
#define DECODER_PTRACE_BORROWED_THREAD_H

#include "decoder/ptrace/tracee.h"

struct borrowed_thread {
    struct tracee *tracee;
    struct borrowed_code code;
    uint64_t signal_mask;
    GBytes *vectors;
    uint64_t frame;          /* the stack pointer of each call */
    uint64_t stack_low;      /* the lowest byte that we have written */
    int64_t deadline;        /* if not 0, a call that still waits then is interrupted */
    GByteArray *overwritten; /* what stood there and above */
};

/* Looks in the C library and the vDSO. The process need not be stopped. */
bool borrowed_code_find(pid_t tid, struct borrowed_code *code, struct error *error);

/* Whether the thread has a seccomp filter, which may answer a call of ours by killing the process. Filters
 * that this command has too, as in one container, do not count. */
bool borrow_may_be_fatal(pid_t tid);

/* Its signals wait until borrow_end. On failure nothing has changed. */
bool borrow_begin(struct borrowed_thread *thread, struct tracee *tracee, const struct borrowed_code *code,
                  struct error *error);

/* Stores bytes on its stack until borrow_end. Returns their address, a multiple of 16, or 0 without room. */
uint64_t borrow_push(struct borrowed_thread *thread, const void *bytes, size_t size);

/* `result` is the kernel's: a negated errno on failure. False only if the thread has ended. If the call
 * starts a process, `child` is that one, traced and about to stop; it may be NULL for other calls. */
bool borrow_syscall(struct borrowed_thread *thread, const struct syscall_request *request, long *result,
                    struct tracee *child);

/* Leaves the tracee stopped as it was, unless it has ended. */
void borrow_end(struct borrowed_thread *thread);

/* In place of that for a thread that is running, and goes back through its frame. Does no harm after it. */
void borrow_abandon(struct borrowed_thread *thread);

/* Whether it can be borrowed while the others run: a coroutine's small stack may lie beside another's. */
bool borrow_has_own_stack(const GArray *mappings, const struct thread_registers *registers);

#endif

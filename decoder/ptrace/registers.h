/* The registers of a stopped thread, and what the kernel's calling conventions put in them. Each processor's
 * folder has these functions. */
#ifndef DECODER_PTRACE_REGISTERS_H
#define DECODER_PTRACE_REGISTERS_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "decoder/base/span.h"
#include "thread_registers.h"

enum {
    SYSCALL_ARGUMENT_COUNT = 6,
    CONTROL_BLOCK_HEAD_WORDS = 3,

    /* The kernel's own error numbers that mean "start again", from ERESTARTSYS to ERESTART_RESTARTBLOCK. */
    FIRST_RESTART_ERROR = 512,
    RESTART_UNLESS_HANDLED = 514,
    LAST_RESTART_ERROR = 516
};

struct syscall_request {
    long number;
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
};

/* Machine code that every process holds: a system call followed by a return, and the end of a signal
 * handler. */
extern const struct span syscall_and_return_code, sigreturn_code;

/* Where a process has those two. */
struct borrowed_code {
    uint64_t syscall_and_return, sigreturn;
};

bool registers_get(pid_t tid, struct thread_registers *registers);
bool registers_set(pid_t tid, const struct thread_registers *registers);

/* For a thread that is seized and not yet stopped. Notes what a stop would hide of the call that it is in. */
struct sleep_note registers_note_sleep(pid_t tid);

/* After registers_get at a PTRACE_EVENT_STOP. With `may_restart`, a system call that the stop has failed with
 * EINTR is made to start again. */
void registers_interpret_stop(pid_t tid, struct thread_registers *registers, struct sleep_note note,
                              bool may_restart);

/* Before they are put back in a thread that has made other system calls since. */
void registers_prepare_return(struct thread_registers *registers);

/* Whether the thread will start its system call again even after a handler that should end it. */
bool registers_restart_ignores_handlers(const struct thread_registers *registers);

/* The floating-point and vector registers, as ptrace gives them. NULL if the thread is gone. */
GBytes *registers_get_vectors(pid_t tid);
bool registers_set_vectors(pid_t tid, GBytes *vectors);

/* False while the thread uses state that registers_signal_frame cannot hold. */
bool registers_fit_signal_frame(pid_t tid, GBytes *vectors);

/* For a system call that was interrupted, the address after its instruction. */
uint64_t registers_pc(const struct thread_registers *registers);
void registers_set_pc(struct thread_registers *registers, uint64_t pc);
uint64_t registers_stack_pointer(const struct thread_registers *registers);
uint64_t registers_thread_pointer(const struct thread_registers *registers);

/* The number of the system call that the thread was stopped in, or -1. */
long registers_syscall_number(const struct thread_registers *registers);
uint64_t registers_syscall_argument(const struct thread_registers *registers, unsigned index);
long registers_syscall_result(const struct thread_registers *registers);
void registers_set_syscall_result(struct thread_registers *registers, long result);

/* Whether the stop has cut a system call short, which was therefore waiting. */
bool registers_syscall_was_interrupted(const struct thread_registers *registers);

/* At the entry of a system call: makes it another. */
void registers_replace_syscall(struct thread_registers *registers, const struct syscall_request *request);

/* A timed wait that an earlier stop has cut short goes on as restart_syscall, which fails with EINTR after a
 * sigreturn. This finds the first call's number in the code, where it can, so that the wait starts again. */
void registers_recall_restarted_syscall(pid_t tid, struct thread_registers *registers);

/* A signal frame, to be stored so that it ends below `*address`, which becomes its start. A function that
 * returns with its stack pointer there goes to `sigreturn`, and on with these registers and this mask. A
 * system call that was interrupted starts again. `vectors` may be NULL. */
GBytes *registers_signal_frame(const struct thread_registers *registers, GBytes *vectors,
                               uint64_t signal_mask, uint64_t sigreturn, uint64_t *address);

/* These set them up for a system call or a function, which returns into the signal frame at `frame`. */
void registers_prepare_syscall(struct thread_registers *registers, const struct borrowed_code *code,
                               uint64_t frame, const struct syscall_request *request);
void registers_prepare_call(struct thread_registers *registers, const struct borrowed_code *code,
                            uint64_t function, uint64_t frame, const uint64_t arguments[3]);

/* The return within syscall_and_return_code. */
uint64_t registers_plain_return(uint64_t syscall_and_return);

/* From the thread pointer, for a variable of a module whose block is at `block_offset` in the loader's terms.
 */
int64_t registers_thread_variable_offset(uint64_t block_offset, uint64_t symbol_value);

/* Whether these words at `address` are what the thread pointer of one of glibc's threads leads to. */
bool registers_is_control_block(pid_t tid, uint64_t address, const uint64_t words[CONTROL_BLOCK_HEAD_WORDS]);

#endif

/* The registers of a stopped thread, and what the kernel's calling conventions put in them. */
#ifndef DECODER_PTRACE_X86_64_THREAD_REGISTERS_H
#define DECODER_PTRACE_X86_64_THREAD_REGISTERS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "decoder/base/span.h"

enum {
    STACK_RED_ZONE = 128, /* a leaf function may use this much below its stack pointer */
    SYSCALL_ARGUMENT_COUNT = 6
};

/* The segment selectors that the kernel stores in a signal's frame, and how far before them the interrupted
 * code's pointers are. */
#define SIGNAL_FRAME_MARK UINT64_C(0x002b000000000033)
enum { SIGNAL_FRAME_PC_BEFORE = 16, SIGNAL_FRAME_STACK_BEFORE = 24 };

struct thread_registers {
    struct user_regs_struct general;
};

struct syscall_request {
    long number;
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
};

/* Machine code that every C library holds: a system call followed by a return, and the end of a signal
 * handler. */
extern const struct span syscall_and_return_code, sigreturn_code;

bool registers_get(pid_t tid, struct thread_registers *registers);
bool registers_set(pid_t tid, const struct thread_registers *registers);

/* The floating-point and vector registers, as XSAVE stores them. NULL if the thread is gone. */
GBytes *registers_get_vectors(pid_t tid);

uint64_t registers_pc(const struct thread_registers *registers);
uint64_t registers_stack_pointer(const struct thread_registers *registers);
uint64_t registers_thread_pointer(const struct thread_registers *registers);
void registers_set_pc(struct thread_registers *registers, uint64_t pc);

/* The number of the system call that the thread was stopped in, or -1. */
long registers_syscall_number(const struct thread_registers *registers);
long registers_syscall_result(const struct thread_registers *registers);
void registers_set_syscall_result(struct thread_registers *registers, long result);

/* Sets them up for the system call instruction at `pc`. */
void registers_prepare_syscall(struct thread_registers *registers, uint64_t pc, uint64_t stack_pointer,
                               const struct syscall_request *request);

/* A signal frame, to be stored so that it ends below `*address`, which becomes its start. A function that
 * returns with its stack pointer there goes to `sigreturn`, and on with these registers and this mask. A
 * system call that was interrupted starts again. `vectors` may be NULL. */
GBytes *registers_signal_frame(const struct thread_registers *registers, GBytes *vectors,
                               uint64_t signal_mask, uint64_t sigreturn, uint64_t *address);

/* Whether the stop has cut a system call short, which was therefore waiting. */
bool registers_syscall_was_interrupted(const struct thread_registers *registers);
uint64_t registers_syscall_argument(const struct thread_registers *registers, unsigned index);

/* At the entry of a system call: makes it another. */
void registers_replace_syscall(struct thread_registers *registers, const struct syscall_request *request);

/* Sets them up for a function whose return address is at `stack_pointer`. */
void registers_prepare_call(struct thread_registers *registers, uint64_t function, uint64_t stack_pointer,
                            const uint64_t arguments[3]);

/* The return within syscall_and_return_code. */
uint64_t registers_plain_return(uint64_t syscall_and_return);

bool registers_set_vectors(pid_t tid, GBytes *vectors);

/* From the thread pointer, for a variable of a module whose block is at `block_offset` in the loader's terms.
 */
int64_t registers_thread_variable_offset(uint64_t block_offset, uint64_t symbol_value);

/* A timed wait that an earlier stop has cut short goes on as restart_syscall, which fails with EINTR after a
 * sigreturn. This finds the first call's number in the code, where it can, so that the wait starts again. */
void registers_recall_restarted_syscall(pid_t tid, struct thread_registers *registers);

#endif

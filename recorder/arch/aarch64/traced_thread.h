/* What a scan needs of a thread's registers, as ptrace gives them and as swapcontext stores them. */
#ifndef RECORDER_ARCH_AARCH64_TRACED_THREAD_H
#define RECORDER_ARCH_AARCH64_TRACED_THREAD_H

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <ucontext.h>

enum {
    TRACED_RED_ZONE = 0,
    TRACED_ADDRESS_BITS = 48, /* runtimes keep tags above them */
    TRACED_THREAD_POINTER_SET = NT_ARM_TLS,
    TRACED_THREAD_POINTER_WORD = 0,
    TRACED_VECTOR_SET = NT_PRFPREG,
    TRACED_VECTOR_WORDS = sizeof(struct user_fpsimd_struct) / 8,

    /* From a context's stack pointer to its mark. */
    TRACED_CONTEXT_STACK_BEFORE = offsetof(mcontext_t, __reserved) - offsetof(mcontext_t, sp)
};

/* The header of the vector registers: FPSIMD_MAGIC and their size. */
static inline bool traced_is_context_mark(uint64_t word, uint64_t address)
{
    return word == (UINT64_C(0x210) << 32 | 0x46508001) && address % 16 == 0;
}

static inline uint64_t traced_stack_pointer(const struct user_regs_struct *registers)
{
    return registers->sp;
}

/* Makes the ptrace system call itself, so a word that it peeks at is stored at `data`. 0 or more on success.
 */
typedef long traced_request(long what, long tid, uint64_t address, void *data);

/* These fail with EINTR after a stop, although no handler ran. */
static inline bool traced_fails_at_stop(int number)
{
    switch (number) {
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case SYS_io_uring_enter:
    /* On a socket with a timeout. */
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
        return true;
    default:
        return false;
    }
}

static inline bool traced_is_svc_at(traced_request *request, long tid, uint64_t address)
{
    uint64_t pair;
    return request(PTRACE_PEEKTEXT, tid, address & -sizeof pair, &pair) >= 0 &&
           (uint32_t)(pair >> 8 * (address % sizeof pair)) == 0xd4000001;
}

/* A call's result takes the place of its first argument. The kernel keeps that of the latest call, and gives
 * it for a stop whose signal names seccomp. */
static inline bool traced_first_argument(traced_request *request, long tid, uint64_t *argument)
{
    siginfo_t own, of_seccomp = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info call = {0};
    if (request(PTRACE_GETSIGINFO, tid, 0, &own) < 0 || request(PTRACE_SETSIGINFO, tid, 0, &of_seccomp) < 0)
        return false;
    request(PTRACE_GET_SYSCALL_INFO, tid, sizeof call, &call);
    request(PTRACE_SETSIGINFO, tid, 0, &own);
    *argument = call.seccomp.args[0];
    return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* The latest call is sigreturn if a handler has just returned. Its context then lies below the stack pointer,
 * under a frame record. */
static inline bool traced_may_follow_handler(traced_request *request, long tid,
                                             const struct user_regs_struct *registers)
{
    uint64_t context = (registers->sp & -UINT64_C(16)) - 2 * sizeof(uint64_t) - sizeof(mcontext_t), pc, sp;
    return request(PTRACE_PEEKDATA, tid, context + offsetof(mcontext_t, pc), &pc) >= 0 &&
           request(PTRACE_PEEKDATA, tid, context + offsetof(mcontext_t, sp), &sp) >= 0 &&
           pc == registers->pc && sp == registers->sp;
}

/* Has a call that the stop failed start again. Returns whether it changed the registers. */
static inline bool traced_undo_interruption(traced_request *request, long tid,
                                            struct user_regs_struct *registers)
{
    uint64_t argument;
    if ((long)registers->regs[0] != -EINTR || !traced_fails_at_stop((int)registers->regs[8]) ||
        !traced_is_svc_at(request, tid, registers->pc - 4) ||
        traced_may_follow_handler(request, tid, registers) || !traced_first_argument(request, tid, &argument))
        return false;
    registers->regs[0] = argument;
    registers->pc -= 4;
    return true;
}

#endif

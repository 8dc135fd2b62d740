/* What a scan needs of a thread: its registers as ptrace gives them, and glibc's records at its thread
 * pointer. */
#ifndef RECORDER_ARCH_X86_64_TRACED_THREAD_H
#define RECORDER_ARCH_X86_64_TRACED_THREAD_H

#include <elf.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <ucontext.h>

enum {
    TRACED_RED_ZONE = 128,
    TRACED_ADDRESS_BITS = 47, /* runtimes keep tags above them */
    TRACED_VECTOR_SET = NT_X86_XSTATE,
    TRACED_VECTOR_WORDS = 2688 / 8, /* up to the last register of AVX-512 */

    /* swapcontext stores a pointer to a later part of the context, and before that the stack pointer. */
    TRACED_CONTEXT_MARK = offsetof(ucontext_t, __fpregs_mem) - offsetof(ucontext_t, uc_mcontext.fpregs),
    TRACED_CONTEXT_STACK_BEFORE =
        offsetof(ucontext_t, uc_mcontext.fpregs) - offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]),

    /* In words from the thread pointer. The first and the third point to the thread's record itself. */
    TRACED_DTV_WORD = 1,
    TRACED_SELF_WORD = 2,
    TRACED_RECORD_WORDS = 2048 / 8 /* no version has had a smaller one */
};

static inline uint64_t traced_stack_pointer(const struct user_regs_struct *registers)
{
    return registers->rsp;
}

static inline uint64_t traced_thread_pointer(const struct user_regs_struct *registers)
{
    return registers->fs_base;
}

/* After a stop, epoll_wait, sigtimedwait and calls on sockets with a timeout fail although no handler ran.
 * This has them start again, unless one does run. close has done its work even when it fails. Returns whether
 * it changed the registers. */
static inline bool traced_undo_interruption(struct user_regs_struct *registers)
{
    enum { ERESTARTNOHAND = 514 };
    if ((long)registers->orig_rax < 0 || registers->orig_rax == SYS_close || (long)registers->rax != -EINTR)
        return false;
    registers->rax = (uint64_t)-ERESTARTNOHAND;
    return true;
}

#endif

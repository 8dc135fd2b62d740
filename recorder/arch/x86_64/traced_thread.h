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
    TRACED_THREAD_POINTER_SET = NT_PRSTATUS,
    TRACED_THREAD_POINTER_WORD = offsetof(struct user_regs_struct, fs_base) / 8,
    TRACED_VECTOR_SET = NT_X86_XSTATE,
    TRACED_VECTOR_WORDS = 2688 / 8, /* up to the last register of AVX-512 */

    /* swapcontext stores a pointer to a later part of the context, and before that the stack pointer. */
    TRACED_CONTEXT_MARK = offsetof(ucontext_t, __fpregs_mem) - offsetof(ucontext_t, uc_mcontext.fpregs),
    TRACED_CONTEXT_STACK_BEFORE =
        offsetof(ucontext_t, uc_mcontext.fpregs) - offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
};

static inline bool traced_is_context_mark(uint64_t word, uint64_t address)
{
    return word == address + TRACED_CONTEXT_MARK;
}

static inline uint64_t traced_stack_pointer(const struct user_regs_struct *registers)
{
    return registers->rsp;
}

/* Makes the ptrace system call itself, so a word that it peeks at is stored at `data`. 0 or more on success.
 */
typedef long traced_request(long what, long tid, uint64_t address, void *data);

/* After a stop, epoll_wait, sigtimedwait and calls on sockets with a timeout fail although no handler ran.
 * This has them start again, unless one does run. close has done its work even when it fails. Returns whether
 * it changed the registers. */
static inline bool traced_undo_interruption(traced_request *request, long tid,
                                            struct user_regs_struct *registers)
{
    (void)request, (void)tid;
    enum { ERESTARTNOHAND = 514 };
    if ((long)registers->orig_rax < 0 || registers->orig_rax == SYS_close || (long)registers->rax != -EINTR)
        return false;
    registers->rax = (uint64_t)-ERESTARTNOHAND;
    return true;
}

#endif

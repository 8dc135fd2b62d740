/* What a scan needs of a thread's registers, as ptrace gives them and as swapcontext stores them. */
#ifndef RECORDER_ARCH_AARCH64_TRACED_THREAD_H
#define RECORDER_ARCH_AARCH64_TRACED_THREAD_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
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

/* The result of a call that failed has taken the place of its first argument, so it cannot start again. */
static inline bool traced_undo_interruption(struct user_regs_struct *registers)
{
    (void)registers;
    return false;
}

#endif

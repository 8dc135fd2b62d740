/* The program can test its floating-point flags, and may have set traps or another rounding. Arithmetic of
 * ours that may be inexact goes between these two, in a function that is not inlined. */
#ifndef RECORDER_ARCH_AARCH64_FLOAT_STATE_H
#define RECORDER_ARCH_AARCH64_FLOAT_STATE_H

#include <stdint.h>

struct float_state {
    uint64_t control, status;
};

static inline void float_state_hold(struct float_state *saved)
{
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr\n\tmsr fpcr, xzr"
                     : "=r"(saved->control), "=r"(saved->status)
                     :
                     : "memory");
}

static inline void float_state_restore(const struct float_state *saved)
{
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(saved->control), "r"(saved->status) : "memory");
}

#endif

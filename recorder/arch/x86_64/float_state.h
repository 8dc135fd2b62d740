/* The program can test its floating-point flags, and may have set traps or another rounding. Arithmetic of
 * ours that may be inexact goes between these two, in a function that is not inlined. */
#ifndef RECORDER_ARCH_X86_64_FLOAT_STATE_H
#define RECORDER_ARCH_X86_64_FLOAT_STATE_H

#include <stdint.h>

struct float_state {
    uint32_t x87[7], sse;
};

/* Storing the x87's environment masks its exceptions. */
static inline void float_state_hold(struct float_state *saved)
{
    const uint32_t all_masked = 0x1f80;
    __asm__ volatile("fnstenv %0\n\tstmxcsr %1\n\tldmxcsr %2"
                     : "=m"(saved->x87), "=m"(saved->sse)
                     : "m"(all_masked)
                     : "memory");
}

static inline void float_state_restore(const struct float_state *saved)
{
    __asm__ volatile("fldenv %0\n\tldmxcsr %1" : : "m"(saved->x87), "m"(saved->sse) : "memory");
}

#endif

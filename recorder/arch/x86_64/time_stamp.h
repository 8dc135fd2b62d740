/* The processor's time stamp counter. */
#ifndef RECORDER_ARCH_X86_64_TIME_STAMP_H
#define RECORDER_ARCH_X86_64_TIME_STAMP_H

#include <cpuid.h>
#include <stdbool.h>
#include <stdint.h>

static inline uint64_t time_stamp_read(void)
{
    return __builtin_ia32_rdtsc();
}

/* Keeps a reading that follows from overtaking earlier loads. */
static inline void time_stamp_fence(void)
{
    __asm__ volatile("lfence" ::: "memory");
}

/* Whether it counts at one rate, whatever the core's frequency or sleep. A hypervisor that may move its guest
 * to another machine says no. Every x86-64 processor has this leaf. */
static inline bool time_stamp_is_invariant(void)
{
    const unsigned power_management_leaf = 0x80000007, invariant_bit = 1 << 8;
    unsigned eax, ebx, ecx, edx;
    __cpuid(power_management_leaf, eax, ebx, ecx, edx);
    return edx & invariant_bit;
}

#endif

/* The generic timer's virtual count, which all cores share. */
#ifndef RECORDER_ARCH_AARCH64_TIME_STAMP_H
#define RECORDER_ARCH_AARCH64_TIME_STAMP_H

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t time_stamp_count(void)
{
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
}

/* The timer runs at 24 MHz on one machine and 1 GHz on another. Limits that are stated in ticks expect one or
 * two of them in a nanosecond, so the count is shifted into that range. */
static inline uint64_t time_stamp_read(void)
{
    uint64_t frequency;
    __asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
    return time_stamp_count() << __builtin_clz((uint32_t)frequency << 1 | 1);
}

/* Makes a reading that follows later than any that came before an earlier load's value was stored. A block
 * can pass between threads within one step of a slow timer, so this waits for the next. */
static inline void time_stamp_fence(void)
{
    __asm__ volatile("dsb ld\n\tisb" ::: "memory");
    for (uint64_t first = time_stamp_count(); time_stamp_count() == first;)
        continue;
    __asm__ volatile("isb" ::: "memory");
}

/* The architecture demands one rate. */
static inline bool time_stamp_is_invariant(void)
{
    return true;
}

#endif

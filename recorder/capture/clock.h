/* Records count ticks of the processor's time stamp counter; anchors tie ticks to the system's clocks. */
#ifndef RECORDER_CAPTURE_CLOCK_H
#define RECORDER_CAPTURE_CLOCK_H

#include "recorder/format/file.h"
#include "recorder/os/os.h"

enum {
    CLOCK_PULSE_SHIFT = 21 /* about a millisecond of ticks */
};

/* May be read a little before earlier instructions finish: right for a stamp taken before an action. */
static inline uint64_t clock_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* Waits for earlier loads: for a stamp that must follow another thread's, as an allocation follows a free. */
static inline uint64_t clock_ticks_after(void)
{
    __asm__ volatile("lfence" ::: "memory");
    return __builtin_ia32_rdtsc();
}

extern INTERNAL const volatile uint64_t *clock_kernel_pulse;

/* A number that changes every few milliseconds, also across a sleep. Usually one load. */
static inline uint64_t clock_pulse(void)
{
    const volatile uint64_t *pulse = clock_kernel_pulse;
    return likely(pulse) ? *pulse : clock_ticks() >> CLOCK_PULSE_SHIFT;
}

uint64_t clock_monotonic_ns(void);
struct clock_anchor clock_anchor_now(void);

/* Makes clock_pulse cheap. Worth its system calls once a process has shown that it is busy. */
void clock_find_pulse(void);

/* For a process that may have entered another time namespace. */
void clock_forget_pulse(void);

#endif

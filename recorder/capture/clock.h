/* Records count ticks of the processor's time stamp counter; anchors tie ticks to the system's clocks. */
#ifndef RECORDER_CAPTURE_CLOCK_H
#define RECORDER_CAPTURE_CLOCK_H

#include <time.h>

#include "recorder/format/file.h"
#include "recorder/os/os.h"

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

/* The kernel's own clock_gettime in the vDSO, where the caller can find it. libc's may be replaced by one
 * that fakes the time or allocates. Without it, each reading is a system call. */
typedef int clock_reader(clockid_t clock, struct timespec *now);
void clock_use(clock_reader *reader);

uint64_t clock_monotonic_ns(void);
struct clock_anchor clock_anchor_now(void);

#endif

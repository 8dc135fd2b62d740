/* Records count ticks: those of the processor's time stamp counter, or where that keeps no steady time, the
 * nanoseconds of CLOCK_MONOTONIC. Anchors tie ticks to the system's clocks. */
#ifndef RECORDER_OS_CLOCK_H
#define RECORDER_OS_CLOCK_H

#include <time.h>

#include "recorder/base/settings.h"
#include "recorder/os/os.h"
#include "time_stamp.h"

/* The kernel's own clock_gettime in the vDSO. libc's may be replaced by one that fakes the time or allocates.
 */
typedef int clock_reader(clockid_t clock, struct timespec *now);

/* NULL while ticks are the counter's. Assembly code reads only the counter, and must not run otherwise. */
extern INTERNAL clock_reader *clock_kernel_reader;

/* Touches no vector register. */
uint64_t clock_kernel_ticks(void);

/* May be read a little before earlier instructions finish: right for a stamp taken before an action. */
static inline uint64_t clock_ticks(void)
{
    return likely(!clock_kernel_reader) ? time_stamp_read() : clock_kernel_ticks();
}

/* Waits for earlier loads: for a stamp that must follow another thread's, as an allocation follows a free. */
static inline uint64_t clock_ticks_after(void)
{
    time_stamp_fence();
    return clock_ticks();
}

/* Where the caller can find the vDSO's. Without it, each reading is a system call, and ticks are the
 * counter's. */
void clock_use(clock_reader *reader);

/* After clock_use, and before the first tick is read. */
void clock_choose(enum clock_choice choice);

uint64_t clock_monotonic_ns(void);
struct clock_anchor clock_anchor_now(void);

#endif

/* Notices with one load that time has moved: the kernel rewrites its coarse clock in the vDSO's data page at
 * every tick, and when it wakes from idle. The page's layout is no promise, so the word is searched for. */
#ifndef RECORDER_OS_TICK_WATCH_H
#define RECORDER_OS_TICK_WATCH_H

#include <stdatomic.h>

#include "recorder/os/os.h"

extern INTERNAL const uint64_t tick_watch_constant;

/* Points to that constant unless tick_watch_works; else to nanoseconds, with their seconds in the word
 * before. */
extern INTERNAL const volatile uint64_t *_Atomic tick_watch_word;

static inline uint64_t tick_watch_read(void)
{
    return *atomic_load_explicit(&tick_watch_word, memory_order_relaxed);
}

static inline bool tick_watch_works(void)
{
    return atomic_load_explicit(&tick_watch_word, memory_order_relaxed) != &tick_watch_constant;
}

/* Eight bytes that hold bits of the nanoseconds and of the seconds, so that they have also changed after a
 * sleep of just one second. Two of the bytes are always 0. Only if tick_watch_works. */
static inline const volatile void *tick_watch_stamp_address(void)
{
    return (const volatile char *)(tick_watch_word - 2) + 2;
}

/* Searches once, with a few system calls. */
void tick_watch_start(void);

/* For a word that has stood still too long, as after a move to another time namespace. */
void tick_watch_abandon(void);

#endif

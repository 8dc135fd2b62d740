/* Picks allocations by a Poisson process over bytes: one of `size` bytes, where 0 counts as 1, is picked with
 * the chance 1 - exp(-size / interval). Only the frees of picked blocks are recorded. Takes no lock. */
#ifndef RECORDER_HEAP_SAMPLING_H
#define RECORDER_HEAP_SAMPLING_H

#include <stdatomic.h>

#include "recorder/os/os.h"

enum { SAMPLING_FILTER_SHIFT = 8, SAMPLING_FILTER_SIZE = 1 << 18 };

/* 0: every allocation is recorded. */
extern INTERNAL _Atomic uint64_t sampling_interval;

/* The byte that is picked next, counted from 1. 0 if none is drawn. */
extern INTERNAL __thread uint64_t sampling_countdown;

/* The interval that this thread's latest pick stands for. Another thread may have changed it since the draw.
 */
extern INTERNAL __thread uint64_t sampling_picked_under;

/* False when sampling began late, or not at all. */
extern INTERNAL bool sampling_filters_frees;

/* How many picked blocks start in each stretch of addresses. */
extern INTERNAL _Atomic uint8_t sampling_filter[SAMPLING_FILTER_SIZE];

/* After false, ask sampling_picks. */
static inline bool sampling_skips(size_t size)
{
    size += !size;
    if (size >= sampling_countdown)
        return false;
    sampling_countdown -= size;
    return true;
}

static inline _Atomic uint8_t *sampling_filter_of(uintptr_t address)
{
    return &sampling_filter[(address >> SAMPLING_FILTER_SHIFT) % SAMPLING_FILTER_SIZE];
}

/* After false, ask sampling_forget. */
static inline bool sampling_skips_free(uintptr_t address)
{
    return sampling_filters_frees && !atomic_load_explicit(sampling_filter_of(address), memory_order_relaxed);
}

bool sampling_picks(size_t size);

/* For use while sampling_filters_frees. Remembering fails without memory, and forgetting for a block that was
 * not picked. */
bool sampling_remember(uintptr_t address, bool is_pool);
bool sampling_forget(uintptr_t address, bool is_pool);

/* The gap to the next picked byte, at least 1, for a uniformly random word. */
uint64_t sampling_gap(uint64_t interval, uint64_t random);

/* A forked child forgets its parent's blocks, and starts. */
void sampling_start(void);
void sampling_forget_all(void);

#endif

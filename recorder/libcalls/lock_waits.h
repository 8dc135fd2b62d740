/* Contended locks. A waiter announces itself here, so that a holder writes a record only if somebody waits.
 */
#ifndef RECORDER_LIBCALLS_LOCK_WAITS_H
#define RECORDER_LIBCALLS_LOCK_WAITS_H

#include <stdatomic.h>
#include <stdbool.h>

#include "recorder/base/compiler.h"
#include "recorder/base/hash.h"
#include "recorder/libcalls/libcall_events.h"

enum { LOCK_WAITER_BITS = 11 };

/* A counting Bloom filter: a waiter adds to both counters of its lock. */
extern INTERNAL _Atomic uint32_t lock_waiters[1 << LOCK_WAITER_BITS];

static inline _Atomic uint32_t *lock_waiter_counter(const void *lock, unsigned which)
{
    return &lock_waiters[hash_index((uintptr_t)lock, 2 * LOCK_WAITER_BITS) >> which * LOCK_WAITER_BITS &
                         ((1 << LOCK_WAITER_BITS) - 1)];
}

/* Rarely true of a lock that nobody waits for. */
static inline bool lock_has_waiters(const void *lock)
{
    return atomic_load_explicit(lock_waiter_counter(lock, 0), memory_order_relaxed) &&
           atomic_load_explicit(lock_waiter_counter(lock, 1), memory_order_relaxed);
}

/* Around the call that waits. `holder` is a thread's id, or 0. */
void lock_wait_begin(const struct lock_use *use, uint32_t holder);
void lock_wait_end(const struct lock_use *use, bool is_taken);

void lock_waits_forget_parent(void);

#endif

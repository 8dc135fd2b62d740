/* Changes to a word that threads and signal handlers share. One instruction is enough against a handler, so a
 * process with one thread does without the bus lock. */
#ifndef RECORDER_HEAP_SHARED_WORD_H
#define RECORDER_HEAP_SHARED_WORD_H

#include <stdatomic.h>
#include <sys/single_threaded.h>

#include "cpu.h"
#include "recorder/base/compiler.h"

static ALWAYS_INLINE bool shared_word_replace(_Atomic uint64_t *word, uint64_t expected, uint64_t value)
{
    if (__libc_single_threaded)
        return cpu_replace_in_thread((uint64_t *)word, expected, value);
    return atomic_compare_exchange_strong(word, &expected, value);
}

/* Returns the new sum. */
static ALWAYS_INLINE int64_t shared_word_add(_Atomic int64_t *word, int64_t change)
{
    if (__libc_single_threaded)
        return cpu_add_in_thread((int64_t *)word, change) + change;
    return atomic_fetch_add_explicit(word, change, memory_order_relaxed) + change;
}

#endif

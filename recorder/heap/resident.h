/* Records the process's resident size now and then, from whichever thread allocates when it is due. */
#ifndef RECORDER_HEAP_RESIDENT_H
#define RECORDER_HEAP_RESIDENT_H

#include <stdatomic.h>

#include "recorder/store/buffer.h"

extern INTERNAL _Atomic uint64_t resident_due_ticks;

static inline bool resident_is_due(uint64_t ticks)
{
    return ticks >= atomic_load_explicit(&resident_due_ticks, memory_order_relaxed);
}

/* Takes at most 13 of the buffer's free bytes, and never seals it. True if it also tried to record a
 * memory map, which is in another buffer and later than `ticks`. */
bool resident_record(struct buffer *buffer, uint64_t ticks);

void resident_start(void);
void resident_record_last(enum image_ending ending);

#endif

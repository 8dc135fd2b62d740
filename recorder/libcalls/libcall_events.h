/* Writes the event records of format/libcall_records.h. */
#ifndef RECORDER_LIBCALLS_LIBCALL_EVENTS_H
#define RECORDER_LIBCALLS_LIBCALL_EVENTS_H

#include "recorder/format/libcall_records.h"

/* `function` is a library function's key, or 0. The span ends now. */
void libcall_events_wait(uint64_t start_ticks, uint64_t nanoseconds, unsigned signs, uintptr_t function);

struct lock_use {
    const void *lock;
    enum lock_mode mode;
    uintptr_t return_address; /* of the call that locks or unlocks */
};

void libcall_events_lock(enum libcall_extended_kind kind, const struct lock_use *use, uint64_t last_field);

#endif

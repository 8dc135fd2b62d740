/* Library calls, waits and contended locks. A library call is an ordinary call (call_records.h) of a frame
 * that is defined here. Frames and modules are ids of stack_records.h, and 0 where there is none.
 *
 * Definitions:
 *   FUNCTION       frame, module, address, name   as another module calls it; the name may be empty
 *   STATIC_LOCK    frame, module, address         a lock in a module's data
 *
 * Events, each after a time record:
 *   WAIT           span, nanoseconds, signs, function
 *   LOCK_WAIT      mode, lock, caller, static_lock, holder
 *   LOCK_TAKEN     mode, lock, caller, static_lock, has_given_up
 *   LOCK_RELEASED  mode, lock, caller, static_lock, 0
 *
 * WAIT says that in the last `span` ticks the thread was off the processor for at least so many nanoseconds.
 * `function` is the frame of the library call that is about to return, if there is one. `lock` is an address
 * in memory, `caller` the frame of a return address, and `holder` a thread's id. */
#ifndef RECORDER_FORMAT_LIBCALL_RECORDS_H
#define RECORDER_FORMAT_LIBCALL_RECORDS_H

#include "recorder/format/records.h"

enum libcall_extended_kind {
    LIBCALL_FUNCTION = EXTENDED_LIBCALLS,
    LIBCALL_STATIC_LOCK,
    LIBCALL_WAIT,
    LIBCALL_LOCK_WAIT,
    LIBCALL_LOCK_TAKEN,
    LIBCALL_LOCK_RELEASED,
    LIBCALL_END = EXTENDED_LIBCALLS + 16
};

/* What the kernel's counts of context switches say of a wait. */
enum wait_sign {
    WAIT_SIGN_BLOCKED = 1 << 0,
    WAIT_SIGN_PREEMPTED = 1 << 1,  /* with the first: either may have taken the time */
    WAIT_SIGN_UNMEASURED = 1 << 2, /* the thread's CPU time could not be read; `nanoseconds` is 0 */
};

enum lock_mode { LOCK_MUTEX, LOCK_READ, LOCK_WRITE, LOCK_MODE_COUNT };

#endif

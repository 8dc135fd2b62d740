/* Library calls, waits and contended locks. */
#ifndef RECORDER_FORMAT_LIBCALL_RECORDS_H
#define RECORDER_FORMAT_LIBCALL_RECORDS_H

enum lock_mode { LOCK_MUTEX, LOCK_READ, LOCK_WRITE, LOCK_MODE_COUNT };

#endif

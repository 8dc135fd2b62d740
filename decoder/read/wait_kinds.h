/* What a thread waits for, and how it holds a lock. */
#ifndef DECODER_READ_WAIT_KINDS_H
#define DECODER_READ_WAIT_KINDS_H

#include "recorder/format/libcall_records.h"

enum wait_kind {
    WAIT_OTHER,     /* blocked, in a function whose name does not say on what */
    WAIT_IO,        /* a file, pipe or socket */
    WAIT_POLL,      /* any of several descriptors, a connection or a signal: how idle loops wait */
    WAIT_SLEEP,     /* time to pass */
    WAIT_CONDITION, /* a condition variable, semaphore or barrier */
    WAIT_LOCK,
    WAIT_JOIN,      /* a thread or process to end */
    WAIT_PROCESSOR, /* never blocked, but others had the processor */
    WAIT_RECORDER,  /* in no event: what views make of the gap in which a full buffer was stored */
    WAIT_KIND_COUNT
};

/* One word each, for JSON too. */
const char *wait_kind_name(enum wait_kind kind);
const char *lock_mode_name(enum lock_mode mode);

/* What a library function waits for if it does, by the name that was called. */
enum wait_kind wait_kind_of_function(const char *name);

#endif

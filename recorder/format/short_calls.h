/* What LIBTRACE_MIN_TIME keeps in place of events: a region for each thread's buffer, updated in place.
 *
 * A call is not written until it has proved long. Until then it is among `open`, so that a reader knows where
 * a thread was that hangs or was killed. If it returns in time, it adds 1 to its function's counter. When a
 * function's id is past the counters, the buffer takes a larger region, and a reader adds them all up. */
#ifndef RECORDER_FORMAT_SHORT_CALLS_H
#define RECORDER_FORMAT_SHORT_CALLS_H

#include <stdint.h>

enum { REGION_SHORT_CALLS = 33, SHORT_CALLS_MAX_OPEN = 120 };

/* In a counter: some calls of this function did not read the clock. */
#define SHORT_CALLS_UNTIMED (UINT64_C(1) << 63)

struct unwritten_call {
    uint64_t function; /* a frame id; 0 ends the list */
    uint64_t ticks;    /* 0 if it did not read the clock */
};

struct short_calls {
    uint32_t resets; /* of the control word: after a later one the counters are void */
    /* `open` follows the last record of this thread's level 0, if that still ends these bytes of this block.
     */
    uint32_t thread;
    uint64_t block_order, block_bytes;
    uint64_t latest_ticks; /* the calls without ticks were entered soon after this */
    struct unwritten_call open[SHORT_CALLS_MAX_OPEN];
    uint64_t counters[]; /* by frame id */
};

#endif

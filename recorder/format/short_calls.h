/* What LIBTRACE_MIN_TIME keeps in place of events: a region for each thread's buffer, updated in place.
 *
 * A call is not written until it has proved long. Until then it is among `open`, so that a reader knows where
 * a thread was that hangs or was killed. If it returns in time, it adds 1 to its function's counter. When a
 * function's id is past the counters, the buffer takes a larger region, and a reader adds them all up. */
#ifndef RECORDER_FORMAT_SHORT_CALLS_H
#define RECORDER_FORMAT_SHORT_CALLS_H

#include <stdint.h>

/* The first label of both is the buffer's number. */
enum { REGION_SHORT_CALLS = 33, REGION_UNTIMED_CALLS = 34 };

enum { SHORT_CALLS_MAX_OPEN = 144, UNTIMED_SLOT_COUNT = 800 };

/* In a counter: some calls of this function did not read the clock. */
#define SHORT_CALLS_UNTIMED (UINT64_C(1) << 63)

struct unwritten_call {
    uint32_t function;      /* a frame id; 0 ends the list */
    uint32_t stack_pointer; /* its low half */
    uint64_t ticks;         /* 0 if it did not read the clock */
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

/* In a slot's stack pointer: the slot is not in use, or its open call is to stay among the short ones. */
enum { UNTIMED_SLOT_PASSED_OVER = 1 };

/* A buffer's slots, where untimed functions count their own calls. Slot 0 is never used. */
struct untimed_calls {
    uint64_t resets;
    uint64_t stack_pointers[UNTIMED_SLOT_COUNT]; /* of the open call, or 0 */
    uint64_t counts[UNTIMED_SLOT_COUNT];         /* with that call */
    uint32_t functions[UNTIMED_SLOT_COUNT];      /* frame ids */
};

#endif

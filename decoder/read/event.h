/* The one stream that every reader yields, whatever the file was. Events come in order of time across all
 * processes and threads, with `control` already applied. */
#ifndef DECODER_READ_EVENT_H
#define DECODER_READ_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum event_kind {
    /* stack, address, size. An address that is still live was freed unseen. */
    EVENT_ALLOCATION,
    /* stack (its caller alone), address. A block never seen is ignored, unless EVENT_KNOWS_BLOCK. */
    EVENT_FREE,
    /* stack, address, size. Either may cover parts of earlier mappings. */
    EVENT_MAP,
    EVENT_UNMAP,
    /* size: the process's resident bytes. */
    EVENT_RESIDENT,
    /* payload, size: a record of a memory map, for memory_map_take_event; `detail` is its kind. */
    EVENT_MEMORY_MAP,
    /* size: the sampling interval of this process's later allocations; 0 for all of them. */
    EVENT_SAMPLING,

    /* location: the function. `address` and `detail` are described in recorder/format/call_records.h. */
    EVENT_ENTER,
    EVENT_EXIT,
    EVENT_ABORT,
    /* steps, size: that many plain entries and exits of one thread, in place of an event for each. The first
     * is an entry, at the event's time, and no step ends a call from before it. The later steps may be ahead
     * of other threads' events. Only while the recording's `streams_call_runs` is set. */
    EVENT_CALL_RUN,
    /* location: a call that was open before the events that follow. It is not a new call. */
    EVENT_OPEN_CALL,
    /* size: how many nanoseconds the EVENT_OPEN_CALL that follows has been open. Only under a ring. */
    EVENT_CALL_AGE,
    /* address: an argument of the call just entered. */
    EVENT_ARGUMENT,
    /* location, payload, size: the registers of the innermost call, just after its entry, or with `detail` 1
     * just before its return. For call_values_take. */
    EVENT_VALUES,

    /* Between the time in `address` and now, the thread was off the processor for `size` nanoseconds;
     * `detail` is a wait_kind. It belongs to the innermost call that was open for all that time. A library
     * call's own wait comes just before its exit. Never includes the time from an EVENT_LOCK_WAIT to its end.
     */
    EVENT_WAIT,
    /* The three have a lock's `address`, a lock_mode in `detail`, and in `location` the return address of the
     * call that locks or unlocks, whether that code is measured or not. `origin` is the lock's own location,
     * if it is in a module's data. A free lock leaves no events. */
    EVENT_LOCK_WAIT,     /* it is held; `size` is the holder's tid, or 0 for readers or if unknown */
    EVENT_LOCK_TAKEN,    /* ends this thread's EVENT_LOCK_WAIT; without one, others wait for it */
    EVENT_LOCK_RELEASED, /* while others wait: this thread held it up to now */

    /* payload, size; `detail` is a typed event's type. A mark's payload is its name. */
    EVENT_CUSTOM,
    EVENT_TYPED,
    EVENT_MARK,

    /* What a ring kept of the events that it dropped: what changed since the previous summary. */
    EVENT_HEAP_SUMMARY, /* stack, heap_summary */
    EVENT_CALL_SUMMARY, /* location, call_summary; also for the calls that were only counted */

    /* This thread has unseen events here: its open calls may have returned, but for the `size` outermost. */
    EVENT_GAP,
    EVENT_THREAD_END,
    /* What the image still holds stays live in reports, and no longer adds to the tree's peak. */
    EVENT_PROCESS_END,
    /* Its memory was scanned for leaks: after all its events up to here, and before any other. */
    EVENT_SCAN,

    EVENT_KIND_COUNT
};

enum event_flag {
    /* A realloc is a free and, next on its thread, an allocation, both with this flag. */
    EVENT_REALLOCATION = 1 << 0,
    /* A block of the program's own pool: its addresses are apart from the allocator's. */
    EVENT_POOL = 1 << 1,
    /* A free that carries the block's `size` and `origin` itself. */
    EVENT_KNOWS_BLOCK = 1 << 2,
    EVENT_TAIL_CALL = 1 << 3,
    /* With EVENT_KNOWS_BLOCK: it was allocated under the interval that its process started with. */
    EVENT_FIRST_INTERVAL = 1 << 4,
    /* An EVENT_WAIT that may have been preemption, or that goes by a long call's name alone. */
    EVENT_GUESSED = 1 << 5,
    /* An EVENT_LOCK_TAKEN without the lock, as after a timeout. */
    EVENT_GAVE_UP = 1 << 6,
};

/* Scaled already, where the process was sampled. */
struct heap_summary {
    double allocations, reallocations, bytes;
    double live_blocks, live_bytes; /* may be negative */
    double bytes_variance, live_bytes_variance;
};

struct call_summary {
    uint64_t calls, aborted, total_ns, self_ns, max_ns; /* of those whose events a ring dropped */
    uint64_t short_calls; /* that never had events, because of LIBTRACE_MIN_TIME */
    bool was_untimed;     /* some of those did not read the clock */
};

struct call_step {
    uint64_t time;
    uint32_t location; /* the function that is entered; 0: the innermost call returns */
};

struct event {
    uint64_t time;    /* nanoseconds since the recording's start */
    uint32_t process; /* index into the recording's processes */
    uint32_t thread;  /* index into the recording's threads */
    uint8_t kind;
    uint8_t flags;
    uint16_t detail;
    union {
        uint32_t stack;
        uint32_t location;
    };
    union {
        uint64_t address;
        /* These four last until the next batch is read. */
        const uint8_t *payload;
        const struct heap_summary *heap_summary;
        const struct call_summary *call_summary;
        struct call_step *steps;
    };
    uint64_t size;
    uint32_t origin; /* the stack that allocated a freed block */
};

static inline uint64_t event_end_time(const struct event *event)
{
    return event->kind == EVENT_CALL_RUN ? event->steps[event->size - 1].time : event->time;
}

typedef void event_handler(void *context, const struct event *events, size_t count);

#endif

/* What a walk shows to a view of calls: each thread's stack, and each call as it begins and ends. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_OBSERVER_H
#define DECODER_ANALYSIS_CALLS_CALL_OBSERVER_H

#include "decoder/analysis/calls/call_ending.h"
#include "decoder/read/recording.h"

struct open_call {
    uint32_t function;
    uint32_t thread;        /* where it was entered */
    uint64_t entered;       /* or first seen */
    uint64_t since;         /* the start of this stretch */
    uint64_t earlier_ns;    /* the length of its stretches that are over */
    uint64_t stack_pointer; /* known once it has been left */
    bool is_counted;        /* its entry was seen, in the window */
    bool is_summarised;     /* its entry is in a ring's summary */
    bool is_continued;      /* this stretch does not begin with its entry */
    bool is_taken_back;     /* the recorder no longer has it */
    bool is_library_call;   /* known once it has been left */
    uint8_t exit_match;     /* known once it has been left: what kind of exit can end it */
    uint8_t ending;         /* while it is left: what it will be unless it comes back */
    /* For the observer, within one stretch. */
    uint32_t node, edge;
    uint64_t children_ns;
};

struct call_lane {
    uint32_t thread, process;
    struct open_call *calls; /* from the outermost */
    size_t depth;
    void *state; /* the observer's */

    bool is_wanted, is_in_step, was_in_step;
    size_t capacity;
    size_t taken_back;       /* how many of `calls` are */
    size_t unknown;          /* calls that the recorder has under these */
    size_t summarised_depth; /* calls listed under this depth were entered in a ring's dropped part */
    uint64_t next_age;       /* of the call that is listed next; 0 if unknown */
    GArray *listed;          /* struct open_call: some of those, on their way in */
};

/* The first member of an observer's own structure. It hears of wanted threads alone, and at all times: the
 * window is for it to apply. Only `begin` and `end` must be given. */
struct call_observer {
    /* `call` is the lane's innermost. An ending of CALL_UNSEEN may be followed by another stretch, and so may
     * CALL_UNWOUND and CALL_LONGJMP. */
    void (*begin)(struct call_observer *observer, struct call_lane *lane, struct open_call *call);
    void (*end)(struct call_observer *observer, struct call_lane *lane, struct open_call *call, uint64_t time,
                enum call_ending ending);
    /* Once for each call, after its last stretch. */
    void (*conclude)(struct call_observer *observer, const struct open_call *call, enum call_ending ending);
    /* A return that no entry among the events explains. */
    void (*stray_exit)(struct call_observer *observer, const struct call_lane *lane, uint32_t function);
    /* Before the lane's open calls end with it; then, once it is empty, `release`. */
    void (*closing)(struct call_observer *observer, struct call_lane *lane, uint64_t time,
                    enum call_ending ending);
    void (*release)(struct call_observer *observer, struct call_lane *lane);
    /* Any event that is no call. `lane` is NULL for one that belongs to no thread. */
    void (*event)(struct call_observer *observer, struct call_lane *lane, const struct event *event);
    /* Takes an EVENT_CALL_RUN's steps in place of `begin`, `end` and `conclude`. Only for an observer that
     * has no window, and does not mind the order between threads. The lane has space for a call for each
     * step. Of the calls that stay open, this sets `function`, `since` and `children_ns`, and the lane's
     * `depth`. */
    void (*run)(struct call_observer *observer, struct call_lane *lane, const struct call_step *steps,
                size_t count);
};

#endif

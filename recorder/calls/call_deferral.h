/* LIBTRACE_MIN_TIME: an entry is not written until its call has proved long, or something else is to be
 * written after it. A call that returns before that is only counted (recorder/format/short_calls.h).
 *
 * A buffer is *armed* while nothing but deferred entries has happened in it. It then has room for all of
 * them, also in a ring's tally, so writing them cannot fail, and needs no new block whose time would come
 * after theirs.
 *
 * Reading the clock is most of the cost, so a function that is hot and always brief becomes *untimed*. Its
 * calls are deferred all the same, or wait in the slots of untimed_slots.h to become so. The thread takes a
 * *glance* at the clock after each few calls and after each kernel tick, and times the untimed calls that are
 * open from then on. One that proves long is timed again.
 *
 * Nothing here uses a vector register. */
#ifndef RECORDER_CALLS_CALL_DEFERRAL_H
#define RECORDER_CALLS_CALL_DEFERRAL_H

#include "recorder/calls/call_state.h"
#include "recorder/calls/untimed_slots.h"
#include "recorder/state/image.h"

enum {
    DEFERRAL_BATCH = 4096,       /* a function is judged after each so many short calls in a thread */
    DEFERRAL_RECORD_SIZE = 24,   /* the most that an entry takes */
    DEFERRAL_MOST_GATHERED = 24, /* room is kept for so many more calls than hooks may defer */
    DEFERRAL_LEAST_ROOM = 2 * (32 + DEFERRAL_MOST_GATHERED) * DEFERRAL_RECORD_SIZE,
    DEFERRAL_TALLY_ENTRIES = SHORT_CALLS_MAX_OPEN + 8,
    DEFERRAL_HELD_SIZE = 3 << 10,
};

/* One for each level 0 buffer. deferred_tier.inc does the usual cases of the functions below. */
struct call_deferral {
    /* These hold while it is armed. */
    struct call_stack *stack;
    struct call_frame *written; /* the calls after this one are deferred */
    struct call_frame *last;    /* a hook may raise the top up to here */
    uintptr_t open_bias;        /* from a quarter of a frame's address to its place in `open` */

    uint64_t *counters;
    uint32_t counter_count;
    int32_t until_glance_gathered; /* no slot has been opened while the gate's count is still this */
    const volatile void *tick_stamp;
    uint64_t tick_seen; /* always 0 if the kernel's ticks cannot be seen */
    uint64_t min_ticks, brief_ticks, stall_ticks, kernel_tick_ticks;
    int64_t *timed_until; /* for each counter: below this, its function does not become untimed */
    struct short_calls *region;
    struct untimed_slots slots;
    bool is_refused; /* a ring has no room for more counters */
    uint32_t room;   /* the buffer's free bytes when it was armed */
    uint8_t held[DEFERRAL_HELD_SIZE];
};

/* Whether this buffer is to defer the function's calls, if only after short_counters_provide. */
static inline bool call_deferral_applies(struct buffer *buffer, uint32_t id)
{
    const struct call_deferral *deferral = call_state(buffer)->deferral;
    return image_settings.min_time_ns && buffer->level == 0 &&
           (!deferral || id < deferral->counter_count || !deferral->is_refused);
}

/* If not, the stack has to grow before another call is deferred. */
static inline bool call_deferral_has_frames(const struct call_stack *stack)
{
    return stack->last - stack->top > DEFERRAL_MOST_GATHERED;
}

/* Whether there is room for one more. If not, write those that there are, and try to arm it again. */
static inline bool call_deferral_has_room(struct buffer *buffer)
{
    const struct call_deferral *deferral = call_state(buffer)->deferral;
    return buffer->write_held && deferral->stack->top < deferral->last;
}

/* After call_deferral_has_frames. False if something is not at hand. `write` is to write the deferred
 * entries, and then to disarm. */
bool call_deferral_arm(struct buffer *buffer, struct call_stack *stack, void (*write)(struct buffer *));
void call_deferral_disarm(struct buffer *buffer);

/* Lets untimed functions count in its slots, if it is armed and has any. */
void call_deferral_open_gate(struct buffer *buffer);

/* Until it is armed again, every entry and exit takes the second tier. */
void call_deferral_close_first_tier(struct buffer *buffer);

/* Makes the calls that are open in slots deferred ones. That moves the frames of those. */
void call_deferral_gather(struct buffer *buffer);

/* For a return with this stack pointer: true if its call was plainly short, and has been counted. */
bool call_deferral_drop_at_once(struct buffer *buffer, uintptr_t function, uintptr_t stack_pointer);

/* The stack has grown, and its frames were at `old`. */
void call_deferral_follow_move(struct buffer *buffer, const struct call_frame *old);

/* `frame` is about to become the top. */
void call_deferral_enter(struct call_deferral *deferral, struct call_frame *frame);

/* For a return of the top. True if that was deferred and short: it has been counted and is gone. */
bool call_deferral_drop(struct buffer *buffer);

/* Gives each deferred call its time. */
void call_deferral_glance(struct call_deferral *deferral, uint64_t now);

void call_deferral_note_long(struct call_deferral *deferral, const struct call_frame *frame);

/* A call that has records ends at the buffer's time. */
static inline void call_deferral_note_end(struct buffer *buffer, const struct call_frame *frame)
{
    struct call_deferral *deferral = call_state(buffer)->deferral;
    if (deferral && buffer->ticks - frame->ticks >= deferral->min_ticks)
        call_deferral_note_long(deferral, frame);
}

/* For a whole record that belongs to the innermost call, such as its arguments: it is written after the
 * entry, or dropped with it. After false the entry has been written, and the caller writes the record. */
bool call_deferral_hold(struct buffer *buffer, const void *record, size_t size);

#endif

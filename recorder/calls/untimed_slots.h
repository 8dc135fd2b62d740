/* Under LIBTRACE_MIN_TIME, the copy of an untimed function counts its own calls, with no hook and no frame.
 * Each such function has a *slot* in each thread (recorder/format/short_calls.h). An entry counts the call
 * and leaves its stack pointer there, and the return takes that out again.
 *
 * Whatever needs the thread's open calls first *gathers* them: it takes the open ones out of their slots and
 * of their counts, and makes them deferred calls. Their returns then find the slot empty, and take the hook.
 *
 * The copy claims no buffer, so a signal handler may gather between any two of its instructions. Each step
 * is therefore one instruction, and a call is counted before it can be gathered.
 *
 * Nothing here uses a vector register. */
#ifndef RECORDER_CALLS_UNTIMED_SLOTS_H
#define RECORDER_CALLS_UNTIMED_SLOTS_H

#include "recorder/format/short_calls.h"
#include "recorder/store/buffer.h"

#define UNTIMED_GATE_CLOSED UINT64_MAX

/* What the copy reads of its thread. */
struct untimed_gate {
    uint64_t tick; /* as at the latest glance. Nothing below is valid while it is UNTIMED_GATE_CLOSED. */
    uint64_t *stack_pointers;
    const guarded_word *control;
    uint64_t control_seen;
    int32_t until_glance; /* the entries that may come before the next one, hooked or not */
};

extern INTERNAL __thread struct untimed_gate untimed_gate;

/* A buffer's slots. Zero until it has any. */
struct untimed_slots {
    struct untimed_calls *region;
    uint32_t last; /* the slots from 1 up to this one are in use */
    bool is_refused;
};

/* Whether untimed_slots_adopt has something to do. */
bool untimed_slots_await_adoption(const struct untimed_slots *slots);

/* For judging a function, not for reporting: it can be 0 where two ids collide. */
uint64_t untimed_slots_count(const struct untimed_slots *slots, uint32_t id);

/* Has the function's copy count from now on, if it can, or stops that again. */
void untimed_slots_offer(uintptr_t function, uint32_t id);
void untimed_slots_withdraw(uintptr_t function);

/* Takes the slots that have been given out into use. Returns the id for which the buffer first needs a
 * counter, or 0 once there is none. */
uint32_t untimed_slots_adopt(struct untimed_slots *slots, uint32_t counter_count);

struct gathered_call {
    uintptr_t stack_pointer, function;
    uint32_t id;
};

/* Gives at most `most` calls, by their distance below `base`. Any others stay counted as short. */
size_t untimed_slots_gather(struct untimed_slots *slots, uintptr_t base, struct gathered_call *calls,
                            size_t most);

/* For a return that has no open call: true if it was still in a slot, and so has been counted. */
bool untimed_slots_release(struct untimed_slots *slots, uintptr_t stack_pointer);

/* The same, but looks only in the slot that the function counts in now. */
bool untimed_slots_release_own(struct untimed_slots *slots, uintptr_t function, uintptr_t stack_pointer);

void untimed_slots_forget_module(uintptr_t start, uintptr_t end);
void untimed_slots_forget_parent(void);

#endif

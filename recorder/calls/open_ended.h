/* Open-ended calls: those with no exit hook of their own, which a check at their return address ends.
 *
 *   - A function that has left by a tail call into code that is not measured. Where its caller has no check,
 *     it ends at the jump, and the recording says so.
 *   - A library call through a pointer, by a tail call, or of a function that returns twice.
 *
 * call_site_stubs.S calls these, with the vector registers still the target's. `stack` is the stack pointer
 * at the hook's start, and what the call or jump leads to is two words below it. */
#ifndef RECORDER_CALLS_OPEN_ENDED_H
#define RECORDER_CALLS_OPEN_ENDED_H

#include "recorder/os/os.h"

/* A target is an address, a library function's key, or one of these. */
enum {
    TARGET_UNMEASURED,
    TARGET_CONTINUES /* left out, but copied so that its returns end the call */
};

/* At least this thread's number of them. The check does nothing more while it is 0. */
extern INTERNAL __thread uint32_t open_ended_count;

void open_ended_call(uintptr_t call_site, const uintptr_t *stack);
void open_ended_tail_call(uintptr_t function, const uintptr_t *stack);

/* From a function that a call has continued in. */
void open_ended_onward_tail_call(uintptr_t function, const uintptr_t *stack);

/* Ends the calls whose return address is, or just was, at this place. */
void open_ended_return(uintptr_t unused, const uintptr_t *return_address);

/* The boundaries of waits.h, around any library call. */
void open_ended_library_begins(void);
void open_ended_library_ends(uintptr_t function);

struct loaded_module;
void open_ended_forget_module(struct loaded_module *module);
void open_ended_forget_parent(void);

#endif

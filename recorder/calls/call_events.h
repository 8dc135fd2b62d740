/* Records calls whatever that takes: the third tier of call_writer.h. Keeps errno. */
#ifndef RECORDER_CALLS_CALL_EVENTS_H
#define RECORDER_CALLS_CALL_EVENTS_H

#include "recorder/calls/call_writer.h"

void call_events_record(enum call_action action, const struct call_point *point);

/* For call_stubs.S, which has saved the vector registers. */
void call_events_record_entry(uintptr_t function, const uintptr_t *return_address);
void call_events_record_exit(uintptr_t function, const uintptr_t *return_address);
void call_events_record_resume(uintptr_t unused, const uintptr_t *stack_pointer);

/* From inside the buffer: the innermost open call of its level, or NULL. */
const struct call_frame *call_events_innermost(const struct buffer *buffer);

/* This thread is about to longjmp to a function with that stack pointer. Also frees the buffers of the
 * hooks that it jumps out of, so it is due whatever is being recorded. */
void call_events_longjmp(uintptr_t stack_pointer);

/* The later tiers for instrumented.S. The return address of the hook is below `stack_pointer`. */
void call_events_record_instrumented(uintptr_t function, uintptr_t call_site, const uintptr_t *stack_pointer,
                                     uintptr_t frame_pointer, enum call_action action);

/* For the observer. */
void call_events_start(void);
void call_events_start_again(void);
void call_events_end_thread(void);
void call_events_list_at_once(struct buffer *buffer, size_t room);

#endif

/* What rewritten code calls to have its calls recorded. Each stub keeps every register but a pushed %rdi,
 * vector state and errno, takes any alignment of the stack, and does nothing when calls are not being
 * recorded. They use the stack below the stack pointer, which is free at each of these places.
 * call_stub_enter and call_stub_exit change the status flags.
 *
 * At a function's entry, and before each of its returns and tail calls, with the stack pointer at the return
 * address:
 *
 *     push %rdi
 *     lea  original_function(%rip), %rdi
 *     call call_stub_enter                 or call_stub_exit
 *     pop  %rdi
 *
 * A part split off a function (f.cold) has exits but no entry, and may name either itself or f. Leaving for
 * such a part, or going round a loop that starts at the first byte, is neither an exit nor an entry.
 *
 * At a landing pad, before its first instruction:
 *
 *     call call_stub_resume
 *
 * longjmp, signals, coroutines and functions built with -finstrument-functions need nothing more. */
#ifndef RECORDER_CALLS_X86_64_CALL_STUBS_H
#define RECORDER_CALLS_X86_64_CALL_STUBS_H

void call_stub_enter(void);
void call_stub_exit(void);
void call_stub_exit_keeping_flags(void);
void call_stub_resume(void);

/* For code that is built without vector registers. */
void call_with_vectors_saved(void *argument, void *second, void *third, void (*function)(void *));

/* Finds out how vector registers are saved. Needed before the first call_with_vectors_saved. */
void call_stubs_prepare(void);

#endif

/* For code that the program does not expect to be called: probes, and entries that keep all registers. */
#ifndef RECORDER_CALLS_AARCH64_CALL_STUBS_H
#define RECORDER_CALLS_AARCH64_CALL_STUBS_H

/* Keeps the vector registers, SVE's too, and the floating-point status. */
void call_with_vectors_saved(void *argument, void *second, void *third, void (*function)(void *));

/* Finds out how vector registers are saved. Needed before the first call_with_vectors_saved. */
void call_stubs_prepare(void);

#endif

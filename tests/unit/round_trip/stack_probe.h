/* Holds the stacks that the recorder captures, as the decoder reads them, against glibc's backtrace. */
#ifndef TESTS_UNIT_ROUND_TRIP_STACK_PROBE_H
#define TESTS_UNIT_ROUND_TRIP_STACK_PROBE_H

#include <stddef.h>

/* A function that keeps a frame of its own, and ends with KEEP_FRAME so that its last call is no jump. */
#define FRAME static __attribute__((noinline))
#define KEEP_FRAME() (void)stack_probe_zero
extern volatile int stack_probe_zero;

/* Records the caller's stack, and notes what backtrace says of it. */
void stack_probe(void);

/* For a stack that backtrace would fault on: it must end with the function that called the caller. */
void stack_probe_cut_short(const void *callers_return_address);

/* Checks all probes since the last call, of which there must be `count`. Returns the greatest depth. */
size_t stack_probes_check(size_t count);

#endif

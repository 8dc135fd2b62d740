/* The test program records itself through the recorder's own functions, with no hooks, and reads that
 * recording with the decoder while it is still being written. */
#ifndef TESTS_UNIT_ROUND_TRIP_OWN_RECORDING_H
#define TESTS_UNIT_ROUND_TRIP_OWN_RECORDING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/read/recording.h"

/* A group's setup and teardown. */
int own_recording_start(void **state);
int own_recording_remove(void **state);

/* Opens the recording afresh, which must be complete. Valid until the next call of this or the next one. */
struct recording *own_recording_open(void);

/* struct event: those of the kinds in the mask that no earlier call has read. Valid for as long. */
GArray *own_recording_read(uint32_t kinds);

const struct interned *own_recording_interned(void);

/* Addresses in no module, which the recorder takes for generated code. Each can stand for a function. */
char *own_recording_new_code(size_t size);

/* Where a native location is in this process. */
uintptr_t own_recording_address(uint32_t location);

/* Ends this thread's block. */
void own_recording_seal(void);

/* The same numbers in every run. The second is as often small, or beside a power of two, as large. */
uint64_t random_below(uint64_t limit);
uint64_t random_of_bits(unsigned most_bits);

typedef void **cmocka_state;
#define UNUSED_STATE cmocka_state state __attribute__((unused))

#endif

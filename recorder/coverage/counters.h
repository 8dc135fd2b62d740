/* Each thread counts in an area of its own, which gs points to. An area holds a region of the recording for
 * each layout, at the same offset in all of them. Areas are never unmapped, so whatever gs a thread has
 * inherited is safe to count through; one whose thread is gone is given to the next, counts and all. */
#ifndef RECORDER_COVERAGE_COUNTERS_H
#define RECORDER_COVERAGE_COUNTERS_H

#include <stdbool.h>

#include "recorder/format/coverage_records.h"

enum {
    COUNTERS_PROCESS_FLAG_OFFSET = 0 /* from gs: a byte that a fork of any kind turns to 0 */
};

/* From fs: a byte that is 0 until the thread has its area. */
int64_t counters_thread_flag_offset(void);

/* Gives the calling thread an area, which later threads inherit. Returns why counting is not possible. */
enum refusal counters_start(void);

/* Reserves counters in every area, and gives the offset of the first from gs. Areas fill up from both ends.
 * Block signals first. */
enum refusal counters_add(uint32_t layout, uint64_t key, uint32_t count, bool is_at_end, uint32_t *offset);

/* The offset that counters_add would give now; 0 if there is no room. */
uint32_t counters_foresee(uint32_t count, bool is_at_end);

/* Says that this image's counts mislead without one of its definitions, which a ring's totals do not keep. */
void counters_note_caveat(void);

/* Called by rewritten code that finds either flag at 0. The stub keeps all registers but the flags. */
void counters_attach_stub(void);
void counters_attach(void);

#endif

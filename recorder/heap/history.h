/* How the heap stood at some moments spread over the whole run, so that growth can be told after the events
 * are gone. Old points thin out, and together they take a fixed share of the limit. Hold the ring's lock. */
#ifndef RECORDER_HEAP_HISTORY_H
#define RECORDER_HEAP_HISTORY_H

#include <stddef.h>
#include <stdint.h>

#include "recorder/base/compiler.h"
#include "recorder/store/ring/tally.h"

/* Frees all points. */
void history_start(void);

/* And all else that it has. */
void history_release(void);

/* For a forked child, where they may have been in mid-change. */
void history_forget(void);

extern INTERNAL _Atomic uint64_t history_due_ticks; /* needs no lock */

/* Of the stored blocks' totals and the list of open blocks. Does nothing if another thread has just done it.
 */
void history_add_point(struct totals *totals, const struct tally *tallies);

/* Needs no lock. */
void history_note_resident(uint64_t bytes);

/* The count and the points, as a checkpoint has them. */
size_t history_size(void);
uint8_t *history_write(uint8_t *next);

#endif

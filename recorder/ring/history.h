/* How the heap stood at some moments spread over the whole run, so that growth can be told after the events
 * are gone. Old points thin out, and together they take a fixed share of the limit. Hold the ring's lock. */
#ifndef RECORDER_RING_HISTORY_H
#define RECORDER_RING_HISTORY_H

#include <stddef.h>
#include <stdint.h>

/* Frees all points. */
void history_start(void);

/* For a forked child, where they may have been in mid-change. */
void history_forget(void);

/* Does nothing if another thread has just done it. Sets when the next is due. */
void history_add_point(void);

/* The count and the points, as a checkpoint has them. */
size_t history_size(void);
uint8_t *history_write(uint8_t *next);

#endif

/* LIBTRACE_MAX_SIZE: sealed event blocks go round a bounded part of the file. Checkpoints, which the kinds
 * fill through summary.h, stand in for the blocks that were overwritten (recorder/format/ring_records.h). */
#ifndef RECORDER_STORE_RING_RING_H
#define RECORDER_STORE_RING_RING_H

#include "recorder/store/ring/stream.h"

struct buffer;

/* At the start of every image, forked ones too, once its status is mapped. 0 turns the ring off. */
void ring_start(uint64_t limit);

/* After a detach: turns it off, and frees its memory. A forked child must not, as another of its parent's
 * threads may have been changing that. */
void ring_release(void);

/* Takes the whole chunk of a sealed event block, in place of the end of the file. False if a write failed. */
bool ring_store_block(struct buffer *buffer, const void *chunk, size_t size, uint64_t end_ticks);

/* Guards the stream and every summary. Block signals first. Resets the summaries if `control` has asked for
 * it. Floating point may be used until the unlock. */
bool ring_lock(void);
void ring_unlock(void);

/* The control word's count of resets, from which the summaries count. Hold the lock. */
uint32_t ring_resets(void);

#endif

/* Definitions: records that events refer to. Any thread or signal handler may write them at any time, with no
 * lock that a longjmp or a fork could leave held. Write one before publishing its number. They go to a pool
 * of buffers, so a reader meets them in no particular order. After a failure the image has been stopped. */
#ifndef RECORDER_BUFFER_DEFINITIONS_H
#define RECORDER_BUFFER_DEFINITIONS_H

#include "recorder/buffer/buffer.h"

/* A buffer with `size` bytes free, and at least BUFFER_ROOM, for buffer_commit; its coders can hold deltas.
 * NULL on failure. Give it back with buffer_leave. */
struct buffer *definitions_enter(size_t size);

bool definitions_write(const void *records, size_t size);

/* An extended record whose payload is `head` and then `tail`. Either may be empty. */
bool definitions_write_extended(unsigned kind, const void *head, size_t head_size, const void *tail,
                                size_t tail_size);

/* In a forked child. */
void definitions_forget_all(void);

#endif

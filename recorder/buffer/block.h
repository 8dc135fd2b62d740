/* The making and clearing of buffers, for the pools that hold them. Block signals first. */
#ifndef RECORDER_BUFFER_BLOCK_H
#define RECORDER_BUFFER_BLOCK_H

#include "recorder/buffer/buffer.h"

/* A buffer that has no block yet. NULL when the image has had to stop. */
struct buffer *block_new_buffer(struct thread *thread, uint8_t level);

/* Seals what the previous thread left in the buffer, and makes it as new. */
void block_reuse_buffer(struct buffer *buffer);

/* Its user was cut off at an unknown point: only what was committed counts. */
void block_recover_buffer(struct buffer *buffer);

/* In a forked child. */
void block_forget_buffers(void);

#endif

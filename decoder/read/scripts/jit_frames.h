/* Names the frames that lie in a JIT compiler's code. Most addresses only ever held one thing, and are named
 * with the image's other frames. The rest are named event by event, by what lay there at the time. */
#ifndef DECODER_READ_SCRIPTS_JIT_FRAMES_H
#define DECODER_READ_SCRIPTS_JIT_FRAMES_H

#include "decoder/read/store/image.h"

/* Call it before the image's stacks are defined. */
void jit_frames_open(struct image *image);
void jit_frames_close(struct image *image);

/* For events whose times are in nanoseconds. May intern new locations and stacks. */
void jit_frames_rename(struct image *image, struct event *events, size_t count);

#endif

/* The lanes of a native image: one for each thread and signal level, and one for the process itself. */
#ifndef DECODER_READ_NATIVE_LANES_H
#define DECODER_READ_NATIVE_LANES_H

#include "decoder/read/store/run.h"

void lanes_add(struct run_image *image, struct merge *merge);

/* When the image's last event came, or 0. Decodes one block of each lane. */
uint64_t lanes_last_time(struct run_image *image);

/* Whether the image allocated more than `count` times from `time` on. */
bool lanes_allocate_after(struct run_image *image, uint64_t time, size_t count);

#endif

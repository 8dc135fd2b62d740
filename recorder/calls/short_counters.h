/* Provides what call_deferral.h works with: a buffer's region of counters, and the threshold in ticks. */
#ifndef RECORDER_CALLS_SHORT_COUNTERS_H
#define RECORDER_CALLS_SHORT_COUNTERS_H

#include "recorder/store/buffer.h"

/* Gives the function a counter, unless a ring has no room for that. False if recording cannot go on. */
bool short_counters_provide(struct buffer *buffer, uint32_t id);

/* For the observer. Only the thread that ends the process can give its counters a checksum: others run on. */
void short_counters_seal(enum image_ending ending);
void short_counters_release(struct buffer *buffer);
void short_counters_forget_parent(void);

#endif

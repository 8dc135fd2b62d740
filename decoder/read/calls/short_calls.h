/* The regions of recorder/format/short_calls.h as events: a summary for each function with short calls, and
 * an entry for each call that was still deferred at the end. */
#ifndef DECODER_READ_CALLS_SHORT_CALLS_H
#define DECODER_READ_CALLS_SHORT_CALLS_H

#include "decoder/read/store/run.h"

/* Once the image's frames are known. May move its end to a later time. */
void short_calls_load(struct run_image *image);
void short_calls_free(struct run_image *image);

void short_calls_append_summaries(const struct run_image *image, GArray *events);

/* The entries that follow a thread's last block, none earlier than `time`: at most SHORT_CALLS_MAX_OPEN. */
size_t short_calls_open_after(const struct run_image *image, const struct block *block, uint64_t time,
                              struct event *events);

#endif

/* Keeps a native image's part of a bookmark. Everything here accepts a recording that has none. */
#ifndef DECODER_READ_NATIVE_RESUMPTION_H
#define DECODER_READ_NATIVE_RESUMPTION_H

#include "decoder/read/store/run.h"

/* Once the image has its process's number: sets `marked` and `is_resumed`, or finds the bookmark stale. */
void resumption_begin(struct run_image *image);

/* Adds the thread to the recording, under the number that it had before. `id` is its blocks' `thread`. */
uint32_t resumption_add_thread(struct run_image *image, uint64_t id, const struct thread *thread);

/* Whether it had ended, and so was read to its end, before this opening. */
bool resumption_has_ended(const struct run_image *image);

bool resumption_has_read(const struct run_image *image, const struct block *block);

/* Counts a block's heap events as they are decoded. */
struct block_progress {
    uint64_t read_earlier, seen;
};

struct block_progress resumption_start_block(const struct run_image *image, const struct block *block);

/* Removes the events that an earlier opening gave, and returns how many are left. */
size_t resumption_drop_read(struct block_progress *progress, struct event *events, size_t count);

/* `was_cut`: its last events were left out, as they came after the moment that is being read. */
void resumption_end_block(const struct run_image *image, const struct block *block,
                          const struct block_progress *progress, bool was_cut);

#endif

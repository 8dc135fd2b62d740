/* Turns a block's records into a sealed chunk. The work runs on a stack of the recorder's own, with one of a
 * few zstd contexts that all threads share. The frame holds the records raw where there is no memory for
 * zstd, and where they hardly shrink. */
#ifndef RECORDER_STORE_FILE_SEALER_H
#define RECORDER_STORE_FILE_SEALER_H

#include <stddef.h>

#include "recorder/format/file.h"

enum {
    SEALER_USUAL_SIZE = 256 << 10 /* larger blocks need memory of their own */
};

/* Kept by the buffer, from one block to the next. */
struct seal_effort {
    uint8_t hasty_blocks; /* how many more to compress with little effort, */
    bool is_futile;       /* or with none */
};

struct seal_job {
    const struct block_header *block;
    const uint8_t *records;
    uint32_t record_bytes;
    uint32_t buffer_number;
    struct seal_effort *effort;
    bool (*store)(void *context, const void *chunk, size_t size);
    void *context;
    bool packs_lightly;
};

/* Returns what `store` did; after false the image has stopped. Block signals first. */
bool sealer_run(const struct seal_job *job);

/* In a forked child. */
void sealer_forget_users(void);

#endif

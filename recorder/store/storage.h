/* The chunks of the file that buffers write into. They come in a few sizes, and are reused. */
#ifndef RECORDER_STORE_STORAGE_H
#define RECORDER_STORE_STORAGE_H

#include <stddef.h>

#include "recorder/format/scan_anchor.h"

enum { STORAGE_MAX_RECORD_SIZE = 4 << 20 };

struct storage {
    struct listed_buffer listed;
    struct storage *next_free;
    struct buffer_header *header; /* the records follow */
    size_t capacity;
    uint32_t number;
    uint64_t sealed_count;
};

/* Storage for records of up to `record_size`, as large as a buffer deserves that has sealed so many bytes:
 * short-lived processes and quiet threads cost little disk. That is `present` if it will do, which is
 * otherwise given back and must hold no block. NULL when the image has had to stop. Block signals first. */
struct storage *storage_for(struct storage *present, size_t record_size, uint64_t bytes_sealed);

/* The head of the list of all that this image has. */
struct listed_buffer *const *storage_list(void);

/* In a forked child. */
void storage_forget_all(void);

#endif

/* The bytes of a native recording. Files are read, never mapped, so one that shrinks or vanishes gives a
 * short read and no signal. Only a few are open at a time, however many there are. Not for other threads. */
#ifndef DECODER_READ_STORE_STORAGE_H
#define DECODER_READ_STORE_STORAGE_H

#include <stddef.h>
#include <stdint.h>

#include "recorder/format/ring_records.h"

/* A file, or the stream of a ring within one. */
struct storage {
    const char *path;
    uint64_t extent_size; /* above 0 for a ring */
    uint64_t extent_count;
    uint64_t extents[RING_MAX_EXTENTS]; /* where each one's bytes start in the file; 0 if it is missing */
    uint8_t *copy;                      /* of a ring that is being overwritten; read in place of the file */
    uint64_t copy_start, copy_size;
};

/* Returns the number of bytes that could be read. */
size_t storage_read(const struct storage *storage, uint64_t position, void *data, size_t size);

/* Where a position is in the file, for messages. */
uint64_t storage_file_offset(const struct storage *storage, uint64_t position);

/* Valid until another storage is used; -1 with errno set if the file cannot be opened. */
int storage_descriptor(const struct storage *storage);

/* Closes the file if it is open, and frees the copy. */
void storage_deinit(struct storage *storage);

#endif

/* The image's file: space in it, writes to it, and the descriptor that the target must not disturb.
 * Call these with signals blocked. Errors are minus an errno. */
#ifndef RECORDER_OUTPUT_OUTPUT_H
#define RECORDER_OUTPUT_OUTPUT_H

#include <stddef.h>
#include <stdint.h>

#include "recorder/format/file.h"

/* Takes `size` bytes at the end of the file, at a multiple of `alignment`, and returns their offset. */
uint64_t output_take(uint64_t size, uint64_t alignment);

/* Writes into space that was taken. Returns 0 or the error. */
int output_write(uint64_t offset, const void *data, size_t size);

/* Makes sure that the disk has room for space that was taken, which then reads as zeros. */
int output_reserve(uint64_t offset, uint64_t size);

/* Reads the file back. Returns the number of bytes, or the error. */
long output_read(uint64_t offset, void *data, size_t size);

/* The first byte that nobody has taken. */
uint64_t output_size(void);

/* Stops the image for an error of one of these functions. Returns false. */
bool output_fail(int error);

#endif

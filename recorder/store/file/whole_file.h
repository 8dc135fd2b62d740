/* Small files beside the images' own, which are written and read in one piece. Block signals first. */
#ifndef RECORDER_STORE_FILE_WHOLE_FILE_H
#define RECORDER_STORE_FILE_WHOLE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a process leaves that is killed while it writes one. Readers ignore it. */
#define WHOLE_FILE_DRAFT_SUFFIX ".draft"

/* The file appears, or replaces the one that was there, whole or not at all. */
bool whole_file_write(long directory, const char *name, const void *bytes, size_t size);

/* The contents, for memory_free, if their first four bytes are the checksum of the rest. Else NULL, and
 * `*size` is 0 only if there is no such file. */
uint8_t *whole_file_read(long directory, const char *name, size_t *size);

#endif

/* The image's file: space in it, writes to it, and the descriptor that the target must not disturb.
 * Call these with signals blocked. Errors are minus an errno. */
#ifndef RECORDER_OUTPUT_OUTPUT_H
#define RECORDER_OUTPUT_OUTPUT_H

#include <stddef.h>
#include <stdint.h>

#include "recorder/format/file.h"
#include "recorder/output/mapping.h"

enum { OUTPUT_SPARE_SIZE = 4 << 20 };

/* Creates the image's own file in `directory`, and holds the lock that shows it alive. */
int output_create(const char *directory, uint64_t run_id, uint32_t pid, uint64_t image_id);

/* For an image that can create no file: takes space in the one that it inherited, by fork or as `descriptor`.
 */
int output_stay(void);
int output_join(int descriptor, uint64_t run_id);

/* Ends the making of the image, whose chunk is at `offset`. Readers see a new file from here on. */
int output_publish(uint64_t offset);

/* Removes a file that was never published, and lets go of the descriptor. */
void output_abandon(void);

/* In a forked child, before any of the above. */
void output_forget_parent(void);

/* Fills in the header of a chunk of this image. */
void output_label_chunk(struct chunk_header *header, enum chunk_kind kind, uint32_t number, uint64_t size);

/* Takes, reserves and maps `size` zeroed bytes for a status or a buffer. Small ones share pages. Returns
 * their address or the error. */
long output_map_chunk(size_t size, uint64_t *offset);

/* The same in pages of its own. */
long output_map_pages(size_t size, void *place, enum mapping_use use, uint64_t *offset);

/* Maps room in which recording can go on with no system call and no growth of the file. It is used from now
 * on, also by forked children that stay in this file. With the limit of a ring, which goes back
 * over what it wrote, the room is all of the file up to that limit. */
void output_set_aside(uint64_t ring_limit);

/* Whether the target's seccomp filters allow what writing and mapping need. */
bool output_is_allowed(void);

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

/* What this image has taken: the same, unless it shares the file. */
uint64_t output_taken_here(void);

/* Stops the image for an error of one of these functions. Returns false. */
bool output_fail(int error);

#endif

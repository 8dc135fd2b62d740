/* The image's file: space in it, writes to it, and the descriptor that the target must not disturb.
 * Call these with signals blocked. Errors are minus an errno. */
#ifndef RECORDER_STORE_FILE_OUTPUT_H
#define RECORDER_STORE_FILE_OUTPUT_H

#include <stddef.h>
#include <stdint.h>

#include "recorder/format/file.h"
#include "recorder/store/file/mapping.h"

enum { OUTPUT_FILE_MODE = 0600, OUTPUT_SPARE_SIZE = 4 << 20 };

/* Writes to the file with this mapped header from now on, or to none. The rest of `first_page`, a second
 * mapping of a new file's start, is used for the first chunks. */
void output_use_file(struct file_header *mapped, void *first_page);
bool output_has_file(void);

/* -EFBIG if a write up to `end` would raise SIGXFSZ in the target. */
int output_check_size_limit(uint64_t end);
int output_write_zeros(int descriptor, uint64_t offset, uint64_t size);

/* In a forked child, before it takes any space. */
void output_forget_parent(void);

/* Fills in the header of a chunk of this image. */
void output_label_chunk(struct chunk_header *header, enum chunk_kind kind, uint32_t number, uint64_t size);

/* Takes, reserves and maps `size` zeroed bytes for a status or a buffer. Small ones share pages. Returns
 * their address or the error. */
long output_map_chunk(size_t size, uint64_t *offset);

/* The same in pages of its own. */
long output_map_pages(size_t size, void *fixed, enum mapping_use use, uint64_t *offset);

/* Maps space in which recording can go on with no system call and no growth of the file. It is used from now
 * on, also by forked children that stay in this file. With the limit of a ring, which goes back
 * over what it wrote, the space is all of the file up to that limit. */
void output_set_aside(uint64_t ring_limit);

/* Whether the target's seccomp filters allow what writing and mapping need. */
bool output_is_allowed(void);

/* Takes `size` bytes at the end of the file, at a multiple of `alignment`, and returns their offset. */
uint64_t output_take(uint64_t size, uint64_t alignment);

/* Writes into space that was taken. Returns 0 or the error. */
int output_write(uint64_t offset, const void *data, size_t size);

/* Makes sure that the disk has blocks for space that was taken, which then reads as zeros. */
int output_reserve(uint64_t offset, uint64_t size);

/* Gives the disk blocks of whole pages back, where the file system can. Writing to a mapping of them may then
 * raise SIGBUS. The first says whether it is worth trying. */
bool output_can_release(void);
void output_release(uint64_t offset, uint64_t size);

/* Reads the file back. Returns the number of bytes, or the error. */
long output_read(uint64_t offset, void *data, size_t size);

/* The first byte that nobody has taken. */
uint64_t output_size(void);

/* What this image has taken: the same, unless it shares the file. */
uint64_t output_taken_here(void);

/* Stops the image for an error of one of these functions. Returns false. */
bool output_fail(int error);

/* Passes on what memory.h gave, and stops the image if that is NULL. */
void *output_require(void *memory);

#endif

/* The recorder's own memory, apart from the target's heap. Lock-free, so it works in signal handlers and
 * after any kind of fork. A forked child inherits a private copy. */
#ifndef RECORDER_OS_MEMORY_H
#define RECORDER_OS_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, and aligned to its size up to 64 bytes. From 32 KiB on it is whole pages, which cost nothing until
 * they are touched. NULL if there is none: the caller then stops the image with output_fail. */
void *memory_allocate(size_t size);

/* Whole pages, for os_unmap. Where the system gives none, they come from the spare memory; else NULL. */
void *memory_map_pages(size_t size);

/* `size` is what was asked for. NULL is ignored. */
void memory_free(void *memory, size_t size);

/* Zeroes whole pages and leaves them mapped, for a forked child, where a hook that a signal handler has
 * interrupted may still use them. False, with nothing changed, if the system refuses. */
bool memory_discard_pages(void *pages, size_t size);

/* The same, by writing zeros if need be. NULL is ignored. */
void memory_clear_pages(void *pages, size_t size);

char *memory_copy_text(const char *text);

/* Maps spare memory to allocate from when the system gives no more. */
void memory_set_aside(size_t size);

/* Address space is scarce: allocates from what is mapped already, for as long as it lasts. */
void memory_prefer_spare(void);
bool memory_is_scarce(void);

/* Pages of the spare memory, which may be mapped over. NULL if it is not preferred, or used up. */
void *memory_take_spare_pages(size_t size);

/* Whether to do without memory that only makes recording quicker. */
bool memory_is_short(void);

#endif

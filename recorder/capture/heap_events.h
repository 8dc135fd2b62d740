/* Turns what an allocator did into records. Each function checks for itself that the heap is being recorded,
 * applies sampling, feeds the ring and keeps errno. An address is reused as soon as it is released, so report
 * a free before the allocator's own call, and an allocation after it. */
#ifndef RECORDER_CAPTURE_HEAP_EVENTS_H
#define RECORDER_CAPTURE_HEAP_EVENTS_H

#include <stdbool.h>

#include "recorder/capture/stacks.h"

/* A null address is ignored. */
void heap_allocated(struct caller caller, const void *address, size_t size);
void heap_freeing(uintptr_t return_address, const void *address);

/* Blocks of a program's own pool, whose addresses are apart from the allocator's. */
void heap_pool_allocated(struct caller caller, const void *address, size_t size);
void heap_pool_freeing(uintptr_t return_address, const void *address);

/* Brackets an allocator's realloc. A null `address` with a size above 0 is a failure, which changes nothing;
 * with size 0 it is a free. A null `old` makes it a plain allocation. */
struct heap_resize {
    struct buffer *buffer;
    const void *old;
    bool old_is_recorded;
};

void heap_resize_begin(struct heap_resize *resize, const void *old);
void heap_resize_end(struct heap_resize *resize, struct caller caller, const void *address, size_t size);

/* Once set, may give a free another stack than its native caller, such as a script's line; 0 leaves it. */
typedef uint32_t free_locator(uintptr_t return_address);
void heap_set_free_locator(free_locator *locator);

/* Samples later allocations, while every free is still recorded. For a ring that has outgrown its limit. */
void heap_start_sampling(uint64_t interval);

#endif

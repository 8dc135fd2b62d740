/* Records what the kernel says of this process's pages, so that its resident size can be broken down after
 * it has ended. */
#ifndef RECORDER_HEAP_MEMORY_MAP_H
#define RECORDER_HEAP_MEMORY_MAP_H

#include <stdbool.h>
#include <stddef.h>

/* Gives up past `most_areas`. False if no whole map was written. It enters a buffer of its own, as a signal
 * handler would, so it may be called from the middle of an event. */
bool memory_map_record(size_t most_areas);

#endif

/* Turns mmap, munmap and mremap into records. Both calls bracket the real one, so that released pages are
 * stamped before anyone else can get them. Sizes are rounded up to pages. */
#ifndef RECORDER_MAPPINGS_MAPPING_EVENTS_H
#define RECORDER_MAPPINGS_MAPPING_EVENTS_H

#include "recorder/stacks/stacks.h"

/* Size 0: none. */
struct mapping_range {
    const void *start;
    size_t size;
};

/* NULL when mappings are not recorded. */
struct buffer *mapping_begin(struct caller caller);
void mapping_end(struct buffer *buffer, struct caller caller, struct mapping_range released,
                 struct mapping_range made);

#endif

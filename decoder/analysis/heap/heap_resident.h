/* Where the memory went, when a program's resident size is far above its live heap. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_RESIDENT_H
#define DECODER_ANALYSIS_HEAP_HEAP_RESIDENT_H

#include "decoder/analysis/heap/heap_profile.h"

enum resident_cause {
    RESIDENT_EXPLAINED,     /* by the live heap; or there are no readings */
    RESIDENT_FRAGMENTATION, /* the heap has shrunk and the resident size has not */
    RESIDENT_MAPPED,
    RESIDENT_ELSEWHERE, /* code, stacks, the allocator's overhead, mappings that were not recorded */
};

struct resident_verdict {
    enum resident_cause cause;
    struct heap_reading reading; /* the one that shows it */
};

struct resident_verdict heap_resident_explain(const struct heap_profile *profile);

#endif

/* What one image's records of hits said: image->families[FAMILY_HITS]. */
#ifndef DECODER_READ_COVERAGE_IMAGE_HITS_H
#define DECODER_READ_COVERAGE_IMAGE_HITS_H

#include "decoder/read/coverage/module_counts.h"

struct probed_block {
    uint64_t address;
    uint64_t function, owner;
    uint32_t size;
    uint32_t mark, taken;
    uint32_t flags; /* enum layout_block_flag */
};

struct refused_function {
    uint64_t address, refusal;
};

struct probed_code {
    uint64_t number;
    bool is_defined; /* its HITS_MODULE record was seen */
    uint64_t module_id, refusal, section_count;
    uint64_t withdrawal; /* why its probes were taken out, or 0 */
    GArray *functions;   /* struct counted_function, in no order */
    GArray *blocks;      /* struct probed_block, in no order */
    GArray *refused;     /* struct refused_function */
};

struct image_hits {
    GHashTable *modules; /* number -> struct probed_code *; NULL if there is none */
};

#endif

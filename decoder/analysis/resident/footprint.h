/* The addresses at which a process's blocks have ever lain, in steps of 64 KiB. A resident page there with no
 * live block is the allocator's free space, whatever the allocator; one elsewhere is not. All zero is empty.
 */
#ifndef DECODER_ANALYSIS_RESIDENT_FOOTPRINT_H
#define DECODER_ANALYSIS_RESIDENT_FOOTPRINT_H

#include <glib.h>
#include <stdbool.h>

#include "decoder/base/number_map.h"

enum { FOOTPRINT_STEP_SHIFT = 16 };

enum footprint_layer {
    FOOTPRINT_KEPT,      /* by blocks whose memory the allocator may keep when they are freed */
    FOOTPRINT_MAPPED,    /* by blocks with a mapping of their own */
    FOOTPRINT_INHERITED, /* by either, in an ancestor before it forked */
    FOOTPRINT_LAYER_COUNT
};

struct footprint {
    GArray *regions;
    struct number_map numbers; /* of the regions, from 1 */
    uint64_t last_step;        /* one that is known to be kept */
};

void footprint_deinit(struct footprint *footprint);
void footprint_add_slowly(struct footprint *footprint, uint64_t address, uint64_t size);
void footprint_inherit(struct footprint *child, const struct footprint *parent);
bool footprint_has(const struct footprint *footprint, enum footprint_layer layer, uint64_t address);

/* glibc maps a large block by itself, with a header of 16 bytes, and unmaps it when it is freed. */
static inline bool footprint_is_own_mapping(uint64_t address, uint64_t size)
{
    return address % 4096 == 16 && size >= (128 << 10) - 32;
}

static inline void footprint_add(struct footprint *footprint, uint64_t address, uint64_t size)
{
    if (address >> FOOTPRINT_STEP_SHIFT != footprint->last_step ||
        (address + size) >> FOOTPRINT_STEP_SHIFT != footprint->last_step)
        footprint_add_slowly(footprint, address, size);
}

#endif

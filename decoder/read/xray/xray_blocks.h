/* Finds the blocks of an XRay log and checks the order of their records. In basic mode, a run of one thread's
 * records counts as a block. */
#ifndef DECODER_READ_XRAY_XRAY_BLOCKS_H
#define DECODER_READ_XRAY_XRAY_BLOCKS_H

#include "decoder/read/source.h"
#include "decoder/read/xray/xray_records.h"

struct xray_block {
    uint64_t offset, size;
    uint64_t valid_size; /* up to the first record at fault */
    uint32_t pid, tid;
    uint32_t thread; /* index into the recording's threads, once known; else NO_THREAD */
    bool has_body;   /* its thread and time are known */
    bool is_damaged;
    uint64_t wall_us; /* 0 in basic mode */
    uint64_t least_ticks, most_ticks;
};

/* struct xray_block, in the order of the file, whose cursor stands after the header. Faults are added to the
 * recording as damage. */
GArray *xray_blocks_find(const struct source *source, const struct xray_header *header, struct cursor file);

#endif

/* Finds the chunks of a file or a ring by their magic and checksum, stepping over gaps and damage. */
#ifndef DECODER_READ_STORE_CHUNK_SCAN_H
#define DECODER_READ_STORE_CHUNK_SCAN_H

#include <glib.h>

#include "decoder/read/store/storage.h"

struct chunk {
    uint64_t position;
    struct chunk_header header;
    /* What follows the header, unchecked; zeros where the file ends. */
    union {
        struct sealed_header sealed;
        struct region_header region;
    };
};

struct chunk_gaps {
    uint64_t first;            /* where a chunk may yet appear while the file is being written */
    uint64_t first_unreadable; /* of those that are not all zeros; 0 if there is none */
};

/* Appends a `struct chunk` for each that starts from `position` and before `end`. */
struct chunk_gaps chunk_scan(const struct storage *storage, uint64_t position, uint64_t end, GArray *chunks);

static inline uint64_t chunk_body(const struct chunk *chunk)
{
    return chunk->position + sizeof chunk->header;
}

static inline uint64_t chunk_body_size(const struct chunk *chunk)
{
    return chunk->header.size - sizeof chunk->header;
}

#endif

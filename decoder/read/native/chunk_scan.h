/* Finds the chunks of a file or a ring by their magic and checksum, stepping over gaps and damage. */
#ifndef DECODER_READ_NATIVE_CHUNK_SCAN_H
#define DECODER_READ_NATIVE_CHUNK_SCAN_H

#include <glib.h>

#include "decoder/read/native/storage.h"

struct chunk {
    uint64_t position;
    struct chunk_header header;
    /* What follows the header, unchecked; zeros where the file ends. */
    union {
        struct sealed_header sealed;
        struct region_header region;
    };
};

/* Appends a `struct chunk` for each that starts from `position` and before `end`. Returns the first position
 * at which a chunk may yet appear while the file is being written. */
uint64_t chunk_scan(const struct storage *storage, uint64_t position, uint64_t end, GArray *chunks);

static inline uint64_t chunk_body(const struct chunk *chunk)
{
    return chunk->position + sizeof chunk->header;
}

static inline uint64_t chunk_body_size(const struct chunk *chunk)
{
    return chunk->header.size - sizeof chunk->header;
}

/* Of a structure or a chunk's body whose first four bytes are the checksum of the rest. */
static inline bool leading_checksum_holds(const void *data, size_t size)
{
    uint32_t stored;
    if (size < sizeof stored)
        return false;
    memcpy(&stored, data, sizeof stored);
    return stored ==
           checksum_bytes(CHECKSUM_SEED, (const uint8_t *)data + sizeof stored, size - sizeof stored);
}

#endif

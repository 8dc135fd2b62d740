/* The checksums of file.h, for whoever reads a file back or adds a chunk to it. */
#ifndef RECORDER_BASE_CHUNK_CHECK_H
#define RECORDER_BASE_CHUNK_CHECK_H

#include <string.h>

#include "recorder/base/checksum.h"
#include "recorder/format/file.h"

#define CHUNK_MAX_SIZE (UINT64_C(1) << 47)

/* Of a structure or a chunk's body whose first four bytes are the checksum of the rest. */
static inline bool leading_checksum_holds(const void *data, size_t size)
{
    uint32_t stored;
    if (size < sizeof stored)
        return false;
    memcpy(&stored, data, sizeof stored);
    return stored ==
           checksum_many_bytes(CHECKSUM_SEED, (const uint8_t *)data + sizeof stored, size - sizeof stored);
}

static inline void leading_checksum_store(void *data, size_t size)
{
    uint32_t checksum =
        checksum_bytes(CHECKSUM_SEED, (uint8_t *)data + sizeof checksum, size - sizeof checksum);
    memcpy(data, &checksum, sizeof checksum);
}

static inline bool chunk_header_is_intact(const struct chunk_header *header)
{
    return header->magic == CHUNK_MAGIC && header->size >= sizeof *header && header->size <= CHUNK_MAX_SIZE &&
           leading_checksum_holds(&header->checksum, sizeof *header - sizeof header->magic);
}

static inline uint64_t chunk_padded_size(uint64_t size)
{
    return (size + CHUNK_ALIGNMENT - 1) & ~(uint64_t)(CHUNK_ALIGNMENT - 1);
}

#endif

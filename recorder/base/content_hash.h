/* Identifies a module that has no build id, in memory and in its file alike. */
#ifndef RECORDER_BASE_CONTENT_HASH_H
#define RECORDER_BASE_CONTENT_HASH_H

#include <elf.h>
#include <stdbool.h>

#include "recorder/base/checksum.h"

/* A module without a build id is known by a hash over these segments, in order, starting from 0. They read
 * the same in the file and in memory. */
static inline bool content_hash_covers(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R;
}

/* Adds a segment's p_filesz bytes. Never gives 0, which means unknown. */
static inline uint64_t content_hash_add(uint64_t hash, const void *bytes, size_t size)
{
    size_t half = size / 2;
    uint64_t low = checksum_bytes(~(uint32_t)hash, bytes, half);
    uint64_t high = checksum_bytes(~(uint32_t)(hash >> 32), (const uint8_t *)bytes + half, size - half);
    return (high << 32 | low) ?: 1;
}

#endif

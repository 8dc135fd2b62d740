/* CRC32C as the format uses it: the bare running value, from CHECKSUM_SEED, never inverted. */
#ifndef RECORDER_BASE_CHECKSUM_H
#define RECORDER_BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "crc32c.h"

#define CHECKSUM_SEED UINT32_C(0xffffffff)

static inline uint32_t checksum_word(uint32_t checksum, uint64_t word)
{
    return crc32c_word(checksum, word);
}

/* Adds the low `size` bytes of a word, 1 to 8, without a branch: leading zeros leave a zero CRC as it is. */
static inline uint32_t checksum_short(uint32_t checksum, uint64_t word, unsigned size)
{
    uint32_t untouched = (uint32_t)((uint64_t)(checksum >> 8) >> (8 * size - 8));
    return checksum_word(0, (word ^ checksum) << (64 - 8 * size)) ^ untouched;
}

static inline uint32_t checksum_bytes(uint32_t checksum, const void *data, size_t size)
{
    const uint8_t *next = data;
    for (; size >= 8; size -= 8, next += 8) {
        uint64_t word;
        memcpy(&word, next, 8);
        checksum = checksum_word(checksum, word);
    }
    for (; size > 0; size--)
        checksum = crc32c_byte(checksum, *next++);
    return checksum;
}

/* The same, for a block. A step takes three cycles, but one can begin in each, so it sums three parts at
 * once. */
uint32_t checksum_many_bytes(uint32_t checksum, const void *data, size_t size);

#endif

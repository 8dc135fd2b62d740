/* Writes the format's numbers and strings. The caller has made sure of the space. */
#ifndef RECORDER_BASE_VARINT_H
#define RECORDER_BASE_VARINT_H

#include <stddef.h>
#include <string.h>

#include "recorder/format/records.h"

static inline uint8_t *put_varint(uint8_t *next, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    return next;
}

/* For the little that the library reads back. NULL if the bytes end first, and if `next` is NULL. */
static inline const uint8_t *get_varint(const uint8_t *next, const uint8_t *end, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; next && next < end && shift < 64; shift += 7) {
        *value |= (uint64_t)(*next & 0x7f) << shift;
        if (*next++ < 0x80)
            return next;
    }
    return NULL;
}

static inline uint8_t *put_string(uint8_t *next, const void *bytes, size_t size)
{
    next = put_varint(next, size);
    memcpy(next, bytes, size);
    return next + size;
}

static inline uint64_t zigzag_encode(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t zigzag_decode(uint64_t value)
{
    return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

#endif

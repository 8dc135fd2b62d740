/* The one bounds-checked reader of untrusted bytes. A read past the end fails and moves nothing. */
#ifndef DECODER_BASE_CURSOR_H
#define DECODER_BASE_CURSOR_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "decoder/base/error.h"

struct cursor {
    const uint8_t *start, *next, *end;
    struct error *error; /* where error_at writes */
};

static inline struct cursor cursor_over(const void *data, size_t size, struct error *error)
{
    return (struct cursor){data, data, size ? (const uint8_t *)data + size : data, error};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->next);
}

static inline size_t cursor_offset(const struct cursor *cursor)
{
    return (size_t)(cursor->next - cursor->start);
}

/* Points `bytes` at the next `size` bytes. */
static inline bool cursor_read_bytes(struct cursor *cursor, uint64_t size, const uint8_t **bytes)
{
    if (size > cursor_left(cursor))
        return false;
    *bytes = cursor->next;
    cursor->next += size;
    return true;
}

static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
    const uint8_t *skipped;
    return cursor_read_bytes(cursor, size, &skipped);
}

/* Copies out a little-endian number or a structure: cursor_read(&cursor, &value, sizeof value). */
static inline bool cursor_read(struct cursor *cursor, void *value, size_t size)
{
    const uint8_t *bytes;
    if (!cursor_read_bytes(cursor, size, &bytes))
        return false;
    memcpy(value, bytes, size);
    return true;
}

static inline bool cursor_read_varint(struct cursor *cursor, uint64_t *value)
{
    if (__builtin_expect(cursor->next < cursor->end && *cursor->next < 0x80, 1)) {
        *value = *cursor->next++;
        return true;
    }
    uint64_t result = 0;
    const uint8_t *next = cursor->next;
    for (unsigned shift = 0; next < cursor->end && shift < 64; shift += 7) {
        result |= (uint64_t)(*next & 0x7f) << shift;
        if (*next++ < 0x80) {
            cursor->next = next;
            *value = result;
            return true;
        }
    }
    return false;
}

/* A varint length and that many bytes, as a cursor whose offsets go on from this one's. */
static inline bool cursor_read_counted(struct cursor *cursor, struct cursor *part)
{
    struct cursor rest = *cursor;
    uint64_t size;
    const uint8_t *bytes;
    if (!cursor_read_varint(&rest, &size) || !cursor_read_bytes(&rest, size, &bytes))
        return false;
    *part = (struct cursor){cursor->start, bytes, rest.next, cursor->error};
    *cursor = rest;
    return true;
}

/* Sets the cursor's error to "offset N: ...". Returns false. */
bool error_at(const struct cursor *cursor, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif

/* None of these touches a byte outside the range that it is given. */
#include <stdbool.h>
#include <stdint.h>

#include "bulk_memory.h"
#include "recorder/base/own.h"

/* Each may lie at any address, and over any type. */
typedef uint8_t any_vector __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t any_word __attribute__((aligned(1), may_alias));
typedef uint32_t any_half __attribute__((aligned(1), may_alias));
typedef uint64_t word_pair __attribute__((vector_size(16)));

/* For arguments, as gcc 14 for aarch64 crashes on a vector that is not aligned. */
typedef uint8_t byte_vector __attribute__((vector_size(16)));

#define VECTOR sizeof(any_vector)
#define AT(type, address) (*(type *)(address))

/* Two moves that may overlap cover every size from one unit to two. Both loads come before the stores. */
#define MOVE_ENDS(type, to, from, size)                                                           \
    do {                                                                                          \
        type first = AT(const type, from), last = AT(const type, (from) + (size) - sizeof(type)); \
        AT(type, to) = first;                                                                     \
        AT(type, (to) + (size) - sizeof(type)) = last;                                            \
    } while (0)

static inline void move_short(uint8_t *to, const uint8_t *from, size_t size)
{
    if (size >= VECTOR) {
        MOVE_ENDS(any_vector, to, from, size);
    } else if (size >= sizeof(any_word)) {
        MOVE_ENDS(any_word, to, from, size);
    } else if (size >= sizeof(any_half)) {
        MOVE_ENDS(any_half, to, from, size);
    } else if (size > 0) {
        uint8_t middle = from[size / 2];
        MOVE_ENDS(uint8_t, to, from, size);
        to[size / 2] = middle;
    }
}

static inline void move_upwards(uint8_t *to, const uint8_t *from, size_t size)
{
    size_t tail = size - 2 * VECTOR;
    any_vector before_end = AT(const any_vector, from + tail),
               end = AT(const any_vector, from + tail + VECTOR);
    for (size_t done = 0; done < tail; done += 2 * VECTOR)
        MOVE_ENDS(any_vector, to + done, from + done, 2 * VECTOR);
    AT(any_vector, to + tail) = before_end;
    AT(any_vector, to + tail + VECTOR) = end;
}

static inline void move_downwards(uint8_t *to, const uint8_t *from, size_t size)
{
    any_vector first = AT(const any_vector, from);
    for (size_t left = size; left > VECTOR; left -= VECTOR)
        AT(any_vector, to + left - VECTOR) = AT(const any_vector, from + left - VECTOR);
    AT(any_vector, to) = first;
}

/* Not bulk_memory_copy: on AMD's Zen 3 that is ten times slower where `to` is a little further into its page
 * than `from`, as a sealed block is. */
void *OWN(memcpy)(void *restrict to, const void *restrict from, size_t size)
{
    if (size <= 2 * VECTOR)
        move_short(to, from, size);
    else
        move_upwards(to, from, size);
    return to;
}

void *OWN(mempcpy)(void *restrict to, const void *restrict from, size_t size)
{
    return (uint8_t *)OWN(memcpy)(to, from, size) + size;
}

void *OWN(memmove)(void *to, const void *from, size_t size)
{
    if (size <= 2 * VECTOR)
        move_short(to, from, size);
    else if ((uintptr_t)to - (uintptr_t)from >= size)
        move_upwards(to, from, size);
    else
        move_downwards(to, from, size);
    return to;
}

static inline byte_vector repeated(int byte)
{
    return (byte_vector){0} + (uint8_t)byte;
}

void *OWN(memset)(void *to, int byte, size_t size)
{
    const byte_vector pattern = repeated(byte);
    uint8_t *bytes = to;
    if (size < VECTOR) {
        move_short(bytes, (const uint8_t *)&pattern, size);
    } else if (size < BULK_MEMORY_FROM) {
        for (size_t done = 0; done < size - VECTOR; done += VECTOR)
            AT(any_vector, bytes + done) = pattern;
        AT(any_vector, bytes + size - VECTOR) = pattern;
    } else {
        bulk_memory_fill(to, (uint8_t)byte, size);
    }
    return to;
}

int OWN(memcmp)(const void *left, const void *right, size_t size)
{
    const uint8_t *a = left, *b = right;
    size_t same = 0;
    while (size - same >= sizeof(any_word) && AT(const any_word, a + same) == AT(const any_word, b + same))
        same += sizeof(any_word);
    while (same < size && a[same] == b[same])
        same++;
    return same < size ? a[same] - b[same] : 0;
}

/* clang calls this where only equality matters. */
int OWN(bcmp)(const void *left, const void *right, size_t size)
{
    return OWN(memcmp)(left, right, size);
}

/* Whether any of 16 offsets has `first`, and `last` so many bytes further on. */
static inline bool holds_pair(const uint8_t *bytes, byte_vector first, byte_vector last, size_t distance)
{
    word_pair hits = (word_pair)((AT(const any_vector, bytes) == first) &
                                 (AT(const any_vector, bytes + distance) == last));
    return hits[0] | hits[1];
}

void *OWN(memchr)(const void *bytes, int byte, size_t size)
{
    const byte_vector wanted = repeated(byte);
    const uint8_t *next = bytes;
    for (; size >= VECTOR && !holds_pair(next, wanted, wanted, 0); size -= VECTOR)
        next += VECTOR;
    for (; size > 0; size--, next++)
        if (*next == (uint8_t)byte)
            return (void *)next;
    return NULL;
}

void *OWN(memrchr)(const void *bytes, int byte, size_t size)
{
    while (size-- > 0)
        if (((const uint8_t *)bytes)[size] == (uint8_t)byte)
            return (uint8_t *)bytes + size;
    return NULL;
}

/* Searches all the constant data of a module, so it skips 16 offsets at a time by the first and last byte. */
void *OWN(memmem)(const void *bytes, size_t size, const void *wanted, size_t wanted_size)
{
    if (wanted_size == 0 || wanted_size > size)
        return wanted_size ? NULL : (void *)bytes;
    size_t distance = wanted_size - 1;
    const byte_vector first = repeated(*(const uint8_t *)wanted),
                      last = repeated(((const uint8_t *)wanted)[distance]);
    const uint8_t *next = bytes;
    for (size_t offsets = size - distance, step; offsets > 0; offsets -= step, next += step) {
        step = offsets < VECTOR ? offsets : VECTOR;
        if (step == VECTOR && !holds_pair(next, first, last, distance))
            continue;
        for (size_t i = 0; i < step; i++)
            if (OWN(memcmp)(next + i, wanted, wanted_size) == 0)
                return (void *)(next + i);
    }
    return NULL;
}

/* Sorts by a 64-bit key, for millions of blocks by their addresses. */
#ifndef DECODER_BASE_RADIX_SORT_H
#define DECODER_BASE_RADIX_SORT_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

#include "recorder/base/compiler.h"

static inline uint64_t radix_key(const char *item, size_t key_offset)
{
    uint64_t key;
    memcpy(&key, item + key_offset, sizeof key);
    return key;
}

/* Stable. Skips the bits in which no two keys differ. Inlined, so that items are copied by a known size. */
static ALWAYS_INLINE void radix_sort(void *items, size_t count, size_t size, size_t key_offset)
{
    enum { DIGITS = 1 << 11 };
    char *from = items;
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t key = radix_key(from + i * size, key_offset),
                 before = radix_key(from + (i - 1) * size, key_offset);
        differing |= key ^ before;
        is_sorted &= key >= before;
    }
    if (is_sorted)
        return;
    g_autofree char *spare = g_malloc_n(count, size);
    char *to = spare;
    while (differing) {
        unsigned shift = (unsigned)__builtin_ctzll(differing);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
        size_t next[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            next[(radix_key(from + i * size, key_offset) >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++) {
            const char *item = from + i * size;
            memcpy(to + next[(radix_key(item, key_offset) >> shift) % DIGITS]++ * size, item, size);
        }
        char *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * size);
}

#endif

/* Reads and writes the format's guarded words: a 48-bit value above 16 bits of its checksum. */
#ifndef RECORDER_BASE_GUARDED_WORD_H
#define RECORDER_BASE_GUARDED_WORD_H

#include <stdatomic.h>

#include "recorder/base/checksum.h"
#include "recorder/format/file.h"

static inline uint64_t guarded_pack(uint64_t value)
{
    return value << 16 | (checksum_word(UINT32_C(0x9e3779b9), value) & 0xffff);
}

static inline bool guarded_unpack(uint64_t word, uint64_t *value)
{
    *value = word >> 16;
    return guarded_pack(*value) == word;
}

/* The value of a word that is known to be intact. */
static inline uint64_t guarded_value(uint64_t word)
{
    return word >> 16;
}

/* Adds one, also in a word that other threads and processes raise. */
static inline void guarded_raise(guarded_word *counter)
{
    uint64_t word = *counter, count;
    do
        guarded_unpack(word, &count);
    while (!atomic_compare_exchange_weak(counter, &word, guarded_pack(count + 1)));
}

#endif

/* A 64-bit hash for hundreds of megabytes. It tells builds apart and finds damage; it resists no attack. */
#ifndef PRELOAD_REWRITE_CACHE_DIGEST_H
#define PRELOAD_REWRITE_CACHE_DIGEST_H

#include "recorder/base/checksum.h"
#include "recorder/base/hash.h"

static inline uint64_t digest_word(uint64_t digest, uint64_t word)
{
    digest = (digest ^ word) * HASH_FACTOR;
    return digest ^ digest >> 32;
}

/* Four CRCs run side by side, as each step of one must wait for the step before. */
static inline uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size)
{
    enum { LANES = 4, STRIDE = LANES * sizeof(uint64_t), PIECE_SIZE = 4096 };
    const uint8_t *next = bytes;
    for (; size >= PIECE_SIZE; size -= PIECE_SIZE) {
        uint32_t a = CHECKSUM_SEED, b = a, c = a, d = a;
        for (const uint8_t *end = next + PIECE_SIZE; next < end; next += STRIDE) {
            uint64_t words[LANES];
            memcpy(words, next, sizeof words);
            a = checksum_word(a, words[0]);
            b = checksum_word(b, words[1]);
            c = checksum_word(c, words[2]);
            d = checksum_word(d, words[3]);
        }
        digest = digest_word(digest_word(digest, (uint64_t)a << 32 | b), (uint64_t)c << 32 | d);
    }
    return digest_word(digest, (uint64_t)size << 32 | checksum_bytes(CHECKSUM_SEED, next, size));
}

#endif

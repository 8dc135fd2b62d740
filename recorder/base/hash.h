/* Multiplicative hashing. A product's high bits depend on all of the key, so tables take their index there.
 */
#ifndef RECORDER_BASE_HASH_H
#define RECORDER_BASE_HASH_H

#include <stdint.h>

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15) /* 2^64 over the golden ratio */

/* An index below 2^bits, for 1 to 64 bits. */
static inline uint64_t hash_index(uint64_t key, unsigned bits)
{
    return key * HASH_FACTOR >> (64 - bits);
}

/* Both halves of a whole product, so that every bit of it depends on both words. Neither should be small. */
static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    return first * second ^ (uint64_t)((unsigned __int128)first * second >> 64);
}

#endif

/* SplitMix64: any state will do as a seed. */
#ifndef RECORDER_BASE_RANDOM_H
#define RECORDER_BASE_RANDOM_H

#include <stdint.h>

#include "recorder/base/hash.h"

static inline uint64_t random_next(uint64_t *state)
{
    uint64_t value = *state += HASH_FACTOR;
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

#endif

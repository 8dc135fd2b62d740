/* The one estimator of sampled allocations, for the ring and for the reports. */
#ifndef RECORDER_BASE_SAMPLE_WEIGHT_H
#define RECORDER_BASE_SAMPLE_WEIGHT_H

#include <stdint.h>

/* How many blocks one of this size stands for: 1 / (1 - exp(-size / interval)). The library has no libm. */
static inline double sample_weight(uint64_t size, uint64_t interval)
{
    if (interval == 0 || size / 40 >= interval)
        return 1;
    double exponent = (double)(size ? size : 1) / (double)interval;
    int halvings = 0;
    for (; exponent > 0x1p-8; halvings++)
        exponent /= 2;
    double chance = 0;
    for (int term = 6; term > 0; term--)
        chance = exponent / term * (1 - chance);
    for (; halvings > 0; halvings--)
        chance *= 2 - chance;
    return 1 / chance;
}

#endif

/* What the compiler is told beyond standard C. */
#ifndef RECORDER_BASE_COMPILER_H
#define RECORDER_BASE_COMPILER_H

#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* For a variable's declaration, so that other files reach it without the GOT. */
#define INTERNAL __attribute__((visibility("hidden")))

static inline uint64_t round_up(uint64_t value, uint64_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

#endif

/* 256 functions of many short blocks, in `steps`. Each takes every way but one over the arguments 0 to 15. */
#ifndef TESTS_PROGRAMS_HITS_COLD_CODE_H
#define TESTS_PROGRAMS_HITS_COLD_CODE_H

#include "rewriter/common.h"

enum { STEP_COUNT = 256, ARGUMENT_COUNT = 16 };

KEEP static long twice(long value)
{
    return 2 * value;
}

#define STEP(n)                                  \
    KEEP static long step_##n(long value)        \
    {                                            \
        long sum = n;                            \
        if (value < 0)                           \
            abort();                             \
        for (long i = 0; i < value % 4; i++) {   \
            if (twice(i) == 4)                   \
                break;                           \
            sum += twice(sum) % (n + 3);         \
        }                                        \
        switch (value % 6) {                     \
        case 0:                                  \
            return twice(sum);                   \
        case 1:                                  \
            sum++;                               \
            break;                               \
        case 2:                                  \
            sum = (long)((double)sum * 1.5);     \
            break;                               \
        case 3:                                  \
            sum ^= twice(value);                 \
            break;                               \
        case 4:                                  \
            return sum > value ? -sum : sum + n; \
        }                                        \
        return sum;                              \
    }
#define ADDRESS(n) step_##n,

#define FOUR(X, n) X(n##0) X(n##1) X(n##2) X(n##3)
#define SIXTEEN(X, n) FOUR(X, n##0) FOUR(X, n##1) FOUR(X, n##2) FOUR(X, n##3)
#define SIXTY_FOUR(X, n) SIXTEEN(X, n##0) SIXTEEN(X, n##1) SIXTEEN(X, n##2) SIXTEEN(X, n##3)
#define ALL(X) SIXTY_FOUR(X, 1) SIXTY_FOUR(X, 2) SIXTY_FOUR(X, 3) SIXTY_FOUR(X, 4)

ALL(STEP)

static long (*const steps[STEP_COUNT])(long) = {ALL(ADDRESS)};

static long run_step(int step)
{
    long sum = 0;
    for (long value = 0; value < ARGUMENT_COUNT; value++)
        sum += steps[step](value);
    return sum;
}

#endif

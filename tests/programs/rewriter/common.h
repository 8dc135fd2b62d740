/* A comment "runs N" gives a line's count, and "called N" the calls of the function that starts on its line.
 */
#ifndef TESTS_PROGRAMS_REWRITER_COMMON_H
#define TESTS_PROGRAMS_REWRITER_COMMON_H

#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, used))
#else
#define KEEP __attribute__((noipa, used))
#endif

static volatile long sink __attribute__((unused));

#define CHECK(condition)                                            \
    do {                                                            \
        if (!(condition)) {                                         \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
            exit(1);                                                \
        }                                                           \
    } while (0)

#endif

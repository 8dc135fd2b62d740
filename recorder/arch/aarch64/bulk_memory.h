/* Loops for copying and filling long runs, a cache line at a time. */
#ifndef RECORDER_ARCH_AARCH64_BULK_MEMORY_H
#define RECORDER_ARCH_AARCH64_BULK_MEMORY_H

#include <stddef.h>

enum { BULK_MEMORY_FROM = 1024, BULK_MEMORY_LINE = 64 };

/* Upwards, so the runs may overlap if `to` is the lower. */
static inline void bulk_memory_copy(void *to, const void *from, size_t size)
{
    volatile unsigned char *next = to;
    const unsigned char *source = from;
    for (; size >= BULK_MEMORY_LINE; size -= BULK_MEMORY_LINE)
        __asm__ volatile("ldp q2, q3, [%1, #32]\n\t"
                         "ldp q0, q1, [%1], #64\n\t"
                         "stp q2, q3, [%0, #32]\n\t"
                         "stp q0, q1, [%0], #64"
                         : "+r"(next), "+r"(source)
                         :
                         : "v0", "v1", "v2", "v3", "memory");
    while (size--)
        *next++ = *source++;
}

static inline void bulk_memory_fill(void *to, unsigned char byte, size_t size)
{
    typedef unsigned char bytes __attribute__((vector_size(16)));
    const bytes pattern = (bytes){0} + byte;
    volatile unsigned char *next = to;
    for (; size >= BULK_MEMORY_LINE; size -= BULK_MEMORY_LINE)
        __asm__ volatile("stp %q1, %q1, [%0, #32]\n\t"
                         "stp %q1, %q1, [%0], #64"
                         : "+r"(next)
                         : "w"(pattern)
                         : "memory");
    while (size--)
        *next++ = byte;
}

#endif

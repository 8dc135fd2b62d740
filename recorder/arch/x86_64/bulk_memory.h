/* The processor's own loops for copying and filling. They start slowly. Filling beats vectors on long
 * runs, and copying needs no vector register. */
#ifndef RECORDER_ARCH_X86_64_BULK_MEMORY_H
#define RECORDER_ARCH_X86_64_BULK_MEMORY_H

#include <stddef.h>

enum { BULK_MEMORY_FROM = 1024 };

static inline void bulk_memory_copy(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline void bulk_memory_fill(void *to, unsigned char byte, size_t size)
{
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
}

#endif

/* One allocation, made by a function that is inlined into another. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef SIZE
#define SIZE 4321
#endif

void *volatile kept;

static inline __attribute__((always_inline)) void make_block(int times)
{
    for (int i = 0; i < times; i++)
        kept = malloc(SIZE); /* the allocation */
}

__attribute__((noinline)) static void keep_block(int times)
{
    make_block(times); /* the inlined call */
    __asm__ volatile("" ::: "memory");
}

int main(int count, char **words)
{
    keep_block(count > 0);
    if (count > 1 && strcmp(words[1], "wait") == 0) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    return 0;
}

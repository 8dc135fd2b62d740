/* Dies of SIGFPE if anything in it does inexact arithmetic, and fails if a flag is up when it starts. */
#include <fenv.h>
#include <stdlib.h>

enum { BLOCKS = 100000, ROUNDS = 10 };

static void *blocks[BLOCKS];

static __attribute__((noinline)) void renew(int index, size_t size)
{
    free(blocks[index]);
    blocks[index] = malloc(size);
}

int main(void)
{
    if (fetestexcept(FE_ALL_EXCEPT))
        return 1;
    feenableexcept(FE_ALL_EXCEPT);
    unsigned state = 1;
    for (int count = 0; count < ROUNDS * BLOCKS; count++) {
        state = state * 1664525 + 1013904223;
        renew(count % BLOCKS, 1 + (state >> 23));
    }
    return fetestexcept(FE_ALL_EXCEPT) || fegetexcept() != FE_ALL_EXCEPT;
}

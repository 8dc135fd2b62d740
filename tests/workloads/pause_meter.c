/* Replaces random blocks among many live ones, and prints the longest wait for one of them, in seconds. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LIVE_BLOCKS = 100000, ALLOCATIONS = 10000000 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(void)
{
    static void *volatile live[LIVE_BLOCKS];
    uint64_t state = 1;
    double longest = 0, before = now();
    for (long count = 0; count < ALLOCATIONS; count++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        size_t slot = (state >> 33) % LIVE_BLOCKS;
        free(live[slot]);
        live[slot] = malloc(16 + (state >> 56));
        double after = now();
        longest = after - before > longest ? after - before : longest;
        before = after;
    }
    printf("%f\n", longest);
    return 0;
}

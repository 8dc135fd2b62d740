/* Prints how long `timed` took, as measured inside it and around it. */
#include <stdio.h>
#include <time.h>

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void step(void)
{
}

static long timed(void)
{
    long start = now();
    for (int i = 0; i < 100000; i++)
        step();
    nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
    return now() - start;
}

int main(void)
{
    long start = now(), inside = timed();
    printf("%ld %ld\n", inside, now() - start);
    return 0;
}

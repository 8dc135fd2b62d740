/* Has a fault for each sanitizer, and most are reported with the stack that allocated the block. */
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static int *volatile block;
static atomic_int has_written, has_raced;

static void allocate(void)
{
    block = malloc(2 * sizeof *block);
}

static void *leak(void *unused)
{
    for (int i = 0; i < 10; i++)
        allocate();
    return unused;
}

static void *race(void *shared)
{
    *(int *)shared = INT_MAX;
    atomic_store_explicit(&has_written, 1, memory_order_relaxed);
    /* The report says whether this thread still runs. */
    while (!atomic_load_explicit(&has_raced, memory_order_relaxed))
        continue;
    return NULL;
}

int main(void)
{
    /* In a thread that has ended, so that no stale pointer hides one of the leaks. */
    pthread_t thread;
    pthread_create(&thread, NULL, leak, NULL);
    pthread_join(thread, NULL);

    pthread_create(&thread, NULL, race, block);
    while (!atomic_load_explicit(&has_written, memory_order_relaxed))
        continue;
    block[0]++;
    atomic_store_explicit(&has_raced, 1, memory_order_relaxed);
    pthread_join(thread, NULL);
    return block[1] == 12345 ? puts("uninitialised") : 0;
}

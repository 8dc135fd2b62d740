/* More stacks or threads than a small ring has room for, and then a leak at a new line. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { DEPTH = 20, LEAKS = 100, THREAD_STACK_SIZE = 64 << 10 };

static pthread_barrier_t all_started;

static void descend(long path, int depth)
{
    if (depth == 0)
        free(malloc(24)); /* crowded */
    else if (path & 1)
        descend(path / 2, depth - 1);
    else
        descend(path >> 1, depth - 1);
}

static void *wait_for_all(void *unused)
{
    descend(0, 0);
    pthread_barrier_wait(&all_started);
    return unused;
}

static void run_threads(long count)
{
    pthread_t threads[count];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    pthread_barrier_init(&all_started, NULL, (unsigned)count);
    for (long index = 0; index < count; index++)
        pthread_create(&threads[index], &attributes, wait_for_all, NULL);
    for (long index = 0; index < count; index++)
        pthread_join(threads[index], NULL);
}

#define FOUR_TIMES(code) code code code code
#define MANY_TIMES(code) FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(code))))))

static void allocate_at_many_places(void)
{
    MANY_TIMES(free(malloc(1));)
}

static void *leak(void)
{
    return malloc(7777); /* late leak */
}

int main(int argc, char **argv)
{
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(argv[1], "threads") == 0)
        run_threads(count);
    else if (strcmp(argv[1], "places") == 0)
        allocate_at_many_places();
    else
        while (count-- > 0)
            descend(count, DEPTH);
    for (int index = 0; index < LEAKS; index++)
        leak();
    return 0;
}

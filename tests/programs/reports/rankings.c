/* A different line comes first in each ranking. With an argument, it ends by calling exec. */
#include <libtrace/api.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile kept;
static char arena[1024];

static void make_peak(void)
{
    void *block = malloc(1000000); /* the peak */
    kept = malloc(1);
    free(kept);
    free(block);
}

static void make_pairs(size_t size, int count)
{
    for (int pair = 0; pair < count; pair++) {
        void *blocks[2];
        for (int index = 0; index < 2; index++)
            blocks[index] = malloc(size); /* the pairs */
        free(blocks[0]);
        free(blocks[1]);
    }
}

static void make_leak(void)
{
    kept = malloc(5000); /* the leak */
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    for (int round = 0; round < 700; round++)
        free(malloc(4000)); /* the temporaries */
    return unused;
}

int main(int argc, char **argv)
{
    puts("ranking");
    make_peak();
    libtrace_mark("pairs");
    make_pairs(8, 500);
    libtrace_mark("leaks");
    make_leak();
    kept = strdup("copied");             /* the copy */
    libtrace_pool_allocated(arena, 300); /* the pool */
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    pthread_join(worker, NULL);
    if (argc > 1)
        execv(argv[1], argv + 1);
    return 0;
}

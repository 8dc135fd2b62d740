/* Runs as many threads at once as its argument says. */
#include <pthread.h>

#include "common.h"

static pthread_barrier_t all_started;

static void *wait_for_all(void *unused)
{
    pthread_barrier_wait(&all_started);
    return unused;
}

int main(int count, char **arguments)
{
    static pthread_t threads[1000];
    int wanted = count > 1 ? atoi(arguments[1]) : 1;
    CHECK(wanted <= 1000 && pthread_barrier_init(&all_started, NULL, wanted) == 0);
    for (int i = 0; i < wanted; i++)
        CHECK(pthread_create(&threads[i], NULL, wait_for_all, NULL) == 0);
    for (int i = 0; i < wanted; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    return 0;
}

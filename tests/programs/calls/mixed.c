/* Heap and calls with known totals, in two named threads and two phases. */
#include <pthread.h>

#include <libtrace/api.h>

#include "calls/calls.h"

static void *volatile kept;

static KEEP void leaks(void)
{
    kept = malloc(1000);
}

static KEEP void churns(void)
{
    kept = malloc(50000);
    free(kept);
    NO_TAIL_CALL();
}

static KEEP void *worker(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    for (int index = 0; index < 7; index++)
        leaks();
    return unused;
}

int main(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, worker, NULL) == 0 && pthread_join(thread, NULL) == 0);
    libtrace_mark("second");
    libtrace_event("hello", 5);
    libtrace_typed_event(9, "typed", 5);
    for (int index = 0; index < 30; index++) {
        leaks();
        churns();
    }
    return 0;
}

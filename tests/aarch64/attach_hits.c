/* Probes go in and come out while two threads run the code that has them. */
#include <pthread.h>
#include <stdatomic.h>

#include "tests/acceptance/attach/rounds.h"

enum { THREADS = 2 };

static atomic_bool is_over;
static atomic_long laps;

static long sum_to(long last)
{
    long sum = 0; /* expect count=1 */
    for (long i = 1; i <= last; i++)
        sum += i; /* expect count=1 */
    if (last < 0)
        sum = -1; /* expect count=0 */
    return sum;
}

static void *spin(void *unused)
{
    while (!is_over) {
        CHECK(sum_to(1000) == 500500);
        laps++; /* expect count=1 */
        usleep(100);
    }
    return unused; /* expect count=0 */
}

static void round_of_work(void)
{
    long wanted = laps + 10; /* expect count=1 */
    while (laps < wanted)
        usleep(1000);
}

int main(void)
{
    pthread_t threads[THREADS];
    begin(); /* expect count=0 */
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, spin, NULL) == 0);
    serve(round_of_work, NULL);
    is_over = 1; /* expect count=0 */
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    finish(1, "every sum was right\n");
    return 0;
}

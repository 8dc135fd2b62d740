/* Some threads grow buffers while others fill a cache from the same arena. An address that
 * realloc has released can go to another thread before that realloc has returned. */
/* expect exit=0 */
#include "check.h"
#include <malloc.h>
#include <pthread.h>

/* SIZE is too large for glibc's per-thread cache, so any thread can reuse a freed block. */
enum { PAIRS = 3, ROUNDS = 6000, SIZE = 1100 };

static pthread_barrier_t batch;

static void *grow(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        if (i % 500 == 0)
            pthread_barrier_wait(&batch);
        char *buffer = malloc(SIZE); /* expect allocs=18000 bytes=19800000 live=0 */
        char *next = malloc(SIZE);   /* expect allocs=18000 bytes=19800000 live=0 */
        CHECK(buffer && next);
        buffer[SIZE - 1] = 'g';
        buffer = realloc(buffer, 4 * SIZE); /* expect allocs=18000 bytes=79200000 live=0 */
        CHECK(buffer && buffer[SIZE - 1] == 'g');
        free(buffer);
        free(next);
    }
    return arg;
}

static void *fill_cache(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        if (i % 500 == 0)
            pthread_barrier_wait(&batch);
        char *entry = malloc(SIZE); /* expect allocs=18000 bytes=19800000 live=19800000 */
        CHECK(entry);
        entry[SIZE - 1] = 'c';
    }
    return arg;
}

int main(void)
{
    pthread_t threads[2 * PAIRS];
    mallopt(M_ARENA_MAX, 1);
    pthread_barrier_init(&batch, NULL, 2 * PAIRS);
    for (int i = 0; i < 2 * PAIRS; i++)
        CHECK(pthread_create(&threads[i], NULL, i % 2 ? fill_cache : grow, NULL) == 0);
    for (int i = 0; i < 2 * PAIRS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    puts("buffers intact");
    return 0;
}

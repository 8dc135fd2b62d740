/* Workers are stopped with pthread_cancel. malloc and free are not cancellation points,
 * so a worker with a request pending still finishes its batch and runs its clean-up. */
/* expect exit=0 */
#include "check.h"
#include <pthread.h>

enum { WORKERS = 4, BATCH = 20000 };

static pthread_barrier_t cancel_sent;

static void clean_up(void *buffer)
{
    free(buffer);
    void *note = malloc(20); /* expect allocs=4 bytes=80 live=80 */
    CHECK(note);
}

static void *work(void *arg)
{
    volatile int *done = arg;
    pthread_barrier_wait(&cancel_sent); /* not a cancellation point either */
    void *buffer = malloc(1000);        /* expect allocs=4 bytes=4000 live=0 */
    pthread_cleanup_push(clean_up, buffer);
    for (; *done < BATCH; ++*done)
        free(malloc(32)); /* expect allocs=80000 bytes=2560000 live=0 */
    pthread_testcancel();
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void)
{
    pthread_t threads[WORKERS];
    int done[WORKERS] = {0};
    pthread_barrier_init(&cancel_sent, NULL, WORKERS + 1);
    for (int i = 0; i < WORKERS; i++) {
        CHECK(pthread_create(&threads[i], NULL, work, &done[i]) == 0);
        CHECK(pthread_cancel(threads[i]) == 0);
    }
    pthread_barrier_wait(&cancel_sent);
    for (int i = 0; i < WORKERS; i++) {
        void *result;
        CHECK(pthread_join(threads[i], &result) == 0);
        CHECK(result == PTHREAD_CANCELED && done[i] == BATCH);
    }
    free(malloc(50)); /* expect allocs=1 bytes=50 live=0 */
    puts("cancelled between batches");
    return 0;
}

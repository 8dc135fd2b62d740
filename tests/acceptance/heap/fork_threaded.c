/* A server forks workers while its other threads are inside malloc and free. The workers
 * use the heap, which glibc supports, and so do the fork handlers. */
/* expect exit=0 */
#include "check.h"
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

enum { THREADS = 3, CHILDREN = 20 };

static atomic_int forks_begun;
static void *snapshot;

/* A burst of allocations around each fork. */
static void *churn(void *arg)
{
    for (int burst = 0; burst < CHILDREN; burst++) {
        while (forks_begun <= burst)
            usleep(50);
        for (int i = 0; i < 2000; i++)
            free(malloc(2000)); /* expect allocs=120000 bytes=240000000 live=0 */
    }
    return arg;
}

static void before_fork(void)
{
    snapshot = malloc(90); /* expect allocs=20 bytes=1800 live=0 */
}

static void after_fork(void)
{
    free(snapshot);
}

static void worker(void *config, void *table)
{
    free(config);                /* the parent's copy stays allocated */
    table = realloc(table, 700); /* expect allocs=20 bytes=14000 live=14000 */
    CHECK(table);
    for (int i = 0; i < 100; i++)
        free(malloc(48)); /* expect allocs=2000 bytes=96000 live=0 */
    exit(0);
}

int main(void)
{
    void *config = malloc(1234); /* expect allocs=1 bytes=1234 live=1234 */
    void *table = malloc(300);   /* expect allocs=1 bytes=300 live=0 */
    CHECK(pthread_atfork(before_fork, after_fork, after_fork) == 0);

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, churn, NULL) == 0);
    for (int i = 0; i < CHILDREN; i++) {
        forks_begun++;
        usleep(100);
        pid_t pid = fork();
        if (pid == 0)
            worker(config, table); /* expect through allocs=2020 bytes=110000 */
        int status;
        CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    free(table);
    printf("%d workers finished\n", CHILDREN);
    return 0;
}

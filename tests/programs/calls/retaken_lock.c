/* A waiter is kept from running, as on a busy machine, while main lets go of the lock, rests for 50 ms
 * without it, and takes it again in the way that argv[1] names. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { REST_NS = 50000000, MUTEX_HAS_WAITERS = 2 };

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t rested = PTHREAD_COND_INITIALIZER;
static _Atomic bool has_rested;
static sem_t is_kept, may_go;

static void keep(int number)
{
    (void)number;
    sem_post(&is_kept);
    sem_wait(&may_go);
}

static void *wait_for_mutex(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void rest(void)
{
    usleep(REST_NS / 1000);
}

static void *wake_after_rest(void *unused)
{
    while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED))
        usleep(100);
    rest();
    has_rested = true;
    pthread_cond_signal(&rested);
    return unused;
}

static void rest_on_condition(void)
{
    pthread_t waker;
    pthread_create(&waker, NULL, wake_after_rest, NULL);
    while (!has_rested)
        pthread_cond_wait(&rested, &mutex);
    pthread_detach(waker);
}

int main(int count, char **words)
{
    (void)count;
    alarm(120);
    sem_init(&is_kept, 0, 0);
    sem_init(&may_go, 0, 0);
    signal(SIGUSR1, keep);
    pthread_mutex_lock(&mutex);
    pthread_t waiter;
    pthread_create(&waiter, NULL, wait_for_mutex, NULL);
    while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) != MUTEX_HAS_WAITERS)
        usleep(100);
    pthread_kill(waiter, SIGUSR1);
    sem_wait(&is_kept);
    if (strcmp(words[1], "condition") == 0) {
        rest_on_condition();
    } else if (strcmp(words[1], "recursion") == 0) { /* the one way in which it is held throughout */
        rest();
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    } else {
        pthread_mutex_unlock(&mutex);
        rest();
        if (strcmp(words[1], "trylock") == 0 ? pthread_mutex_trylock(&mutex) : pthread_mutex_lock(&mutex))
            return 1;
    }
    pthread_mutex_unlock(&mutex);
    sem_post(&may_go);
    return pthread_join(waiter, NULL);
}

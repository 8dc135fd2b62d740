/* Threads free each other's blocks in one arena with no cache, so that every address changes hands at once.
 * Each thread ends holding one block of its own size. */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum { THREADS = 3, ROUNDS = 150000 };

static void *_Atomic slots[8];

static void *churn(void *number)
{
    for (int i = 0; i < ROUNDS; i++) {
        free(atomic_exchange(&slots[i % 8], malloc(1100)));
        free(realloc(atomic_exchange(&slots[(i + 3) % 8], NULL), 1200));
    }
    return malloc(1090 + (uintptr_t)number);
}

int main(void)
{
    pthread_t threads[THREADS];
    mallopt(M_ARENA_MAX, 1);
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, churn, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 8; i++)
        free(slots[i]);
    return 0;
}

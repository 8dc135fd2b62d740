/* usage: server THREADS ROUNDS PROGRESS_FILE
 * Leaks one block at once and a little all along, fills a cache, and churns, with blocks that pass between
 * threads. The file holds how many rounds each thread has finished. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_THREADS = 8, SHARED_SLOTS = 64, CACHE_BLOCKS = 2000, LEAK_EVERY = 500 };

static void *_Atomic shared[SHARED_SLOTS];
static void *volatile sink;
static long rounds;

static void serve_request(uint64_t noise, long round)
{
    void *block = malloc(1 + (noise >> 55));           /* request */
    block = realloc(block, 600 + (noise >> 40) % 400); /* grown */
    free(atomic_exchange(&shared[(noise >> 30) % SHARED_SLOTS], block));
    if (round % LEAK_EVERY == 0)
        sink = malloc(64); /* slow leak */
}

static void *serve(void *progress)
{
    uint64_t noise = (uintptr_t)progress;
    for (long round = 0; round < rounds; round++) {
        noise = noise * 6364136223846793005 + 1442695040888963407;
        serve_request(noise, round);
        *(volatile long *)progress = round + 1;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int file = argc == 4 ? open(argv[3], O_RDWR | O_CREAT, 0600) : -1;
    if (file < 0 || ftruncate(file, MOST_THREADS * sizeof(long)) != 0)
        return 1;
    long *progress = mmap(NULL, MOST_THREADS * sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    long count = strtol(argv[1], NULL, 10);
    rounds = strtol(argv[2], NULL, 10);

    sink = malloc(12345);    /* early leak */
    sink = malloc(50 << 20); /* early peak */
    free(sink);
    for (int index = 0; index < CACHE_BLOCKS; index++)
        sink = malloc(500); /* cache */

    pthread_t threads[MOST_THREADS];
    for (long index = 1; index < count; index++)
        pthread_create(&threads[index], NULL, serve, &progress[index]);
    serve(progress);
    for (long index = 1; index < count; index++)
        pthread_join(threads[index], NULL);
    return 0;
}

/* Plays a script of heap operations, each on the thread that it names, one after the other. */
#include <libtrace/api.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 4, SLOTS = 1 << 12, MOST_STEPS = 1 << 20 };

enum operation { ALLOCATE, REALLOCATE, FREE, POOL_ALLOCATE, POOL_FREE, STOP, START, RESET };

struct step {
    uint8_t thread, operation, site, unused;
    uint32_t slot;
    uint64_t size, pool_address;
};

static struct step steps[MOST_STEPS];
static size_t step_count, next_step;
static void *slots[SLOTS];
static sem_t turns[THREADS];

static void *allocate(const struct step *step)
{
    if (step->site == 0)
        return malloc(step->size); /* site 0 */
    if (step->site == 1)
        return calloc(1, step->size);     /* site 1 */
    return aligned_alloc(64, step->size); /* site 2 */
}

static void play(const struct step *step)
{
    void **slot = &slots[step->slot];
    switch (step->operation) {
    case ALLOCATE:
        *slot = allocate(step);
        break;
    case REALLOCATE:
        *slot = realloc(*slot, step->size); /* site 3 */
        break;
    case FREE:
        free(*slot);
        break;
    case POOL_ALLOCATE:
        libtrace_pool_allocated((void *)step->pool_address, step->size); /* site 4 */
        break;
    case POOL_FREE:
        libtrace_pool_freed((void *)step->pool_address);
        break;
    default:
        step->operation == STOP    ? libtrace_stop()
        : step->operation == START ? libtrace_start()
                                   : libtrace_reset();
    }
}

static void *take_turns(void *own_turn)
{
    for (;;) {
        sem_wait(own_turn);
        while (next_step < step_count && &turns[steps[next_step].thread] == own_turn)
            play(&steps[next_step++]);
        if (next_step == step_count)
            _exit(0);
        sem_post(&turns[steps[next_step].thread]);
    }
}

int main(void)
{
    size_t size = 0;
    for (ssize_t part; (part = read(STDIN_FILENO, (char *)steps + size, sizeof steps - size)) > 0;)
        size += (size_t)part;
    step_count = size / sizeof *steps;
    unsigned last_thread = 0;
    for (size_t index = 0; index < step_count; index++)
        last_thread = steps[index].thread > last_thread ? steps[index].thread : last_thread;
    for (unsigned index = 0; index < THREADS; index++)
        sem_init(&turns[index], 0, index == 0);
    pthread_t thread;
    for (unsigned index = 1; index <= last_thread; index++)
        pthread_create(&thread, NULL, take_turns, &turns[index]);
    take_turns(turns);
}

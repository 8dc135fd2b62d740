/* Many threads enter the same cold code at once. With an argument, one of them meanwhile sends signals whose
 * handler runs that code too, forks children that run it, or has the probes put back. */
#include <libtrace/api.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hits/cold_code.h"

enum { THREAD_COUNT = 12, MOST_CHILDREN = 12, RESET_COUNT = 4 };

static pthread_barrier_t barrier;
static pthread_t threads[THREAD_COUNT];
static long results[THREAD_COUNT][STEP_COUNT];
static atomic_int current, finished, may_end;

static void *work(void *row)
{
    long *result = row;
    for (int step = 0; step < STEP_COUNT; step++) {
        pthread_barrier_wait(&barrier);
        current = step;
        result[step] = run_step(step);
    }
    finished++;
    for (int step = 0; !may_end; step = (step + 1) % STEP_COUNT)
        CHECK(run_step(step) == result[step]);
    return NULL;
}

static void run_in_handler(int signal)
{
    (void)signal;
    sink = run_step(current);
}

static void send_signals(void)
{
    for (int i = 0; finished < THREAD_COUNT; i++) {
        pthread_kill(threads[i % THREAD_COUNT], SIGUSR1);
        usleep(20);
    }
}

static void fork_children(void)
{
    for (int i = 0; i < MOST_CHILDREN; i++) {
        while (current < i * STEP_COUNT / MOST_CHILDREN)
            usleep(100);
        if (fork() == 0) {
            for (int step = current ? current - 1 : 0; step < STEP_COUNT && step < current + 4; step++)
                sink = run_step(step);
            _exit(0);
        }
    }
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
}

int main(int count, char **arguments)
{
    const char *way = count > 1 ? arguments[1] : "";
    signal(SIGUSR1, run_in_handler);
    pthread_barrier_init(&barrier, NULL, THREAD_COUNT);
    may_end = !strstr(way, "reset") && strcmp(way, "signals") != 0;
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK(pthread_create(&threads[i], NULL, work, results[i]) == 0);
    if (strcmp(way, "signals") == 0)
        send_signals();
    if (strcmp(way, "forks") == 0)
        fork_children();
    for (int i = 0; strcmp(way, "reset") == 0 && i < RESET_COUNT; i++) {
        while (current < (i + 1) * STEP_COUNT / RESET_COUNT - 1)
            usleep(100);
        libtrace_reset();
    }
    if (strcmp(way, "await reset") == 0) {
        puts("started");
        fflush(stdout);
        getchar();
    }
    may_end = 1;
    long sum = 0;
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    for (int step = 0; step < STEP_COUNT; step++) {
        long result = run_step(step);
        for (int i = 0; i < THREAD_COUNT; i++)
            CHECK(results[i][step] == result);
        sum += result;
    }
    printf("%ld\n", sum);
    return 0;
}

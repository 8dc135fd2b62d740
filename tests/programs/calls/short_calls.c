/* Many short calls, and then what the argument says. A long call sleeps for LONG_US. */
#include <libtrace/api.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"

enum { ROUNDS = 100000, LONG_US = 300000, THREADS = 40, DEPTH = 100, MANY_CALLS = 50000 };

enum mood { QUICK, SLEEPS, CALLS_SLOW, DIES, HANGS, ALLOCATES, JUMPS, CALLS_OFTEN, ENDS_IN_LIBC, FORKS_RAW };

static void *volatile block;
static jmp_buf way_out;
static long child_id = -1;

KEEP void leaf(void)
{
    sink++;
}

KEEP void slow(void)
{
    usleep(LONG_US);
    NO_TAIL_CALL();
}

KEEP void hot(enum mood mood)
{
    if (mood == SLEEPS)
        usleep(LONG_US);
    if (mood == CALLS_SLOW)
        slow();
    if (mood == DIES)
        raise(SIGKILL);
    if (mood == HANGS && write(STDOUT_FILENO, "hanging\n", 8) == 8)
        getchar();
    if (mood == ALLOCATES)
        block = malloc(1234);
    if (mood == JUMPS)
        longjmp(way_out, 1);
    if (mood == FORKS_RAW)
        child_id = syscall(SYS_fork);
    for (int i = 0; mood == CALLS_OFTEN && i < MANY_CALLS; i++)
        leaf();
    if (mood == ENDS_IN_LIBC) {
        usleep(LONG_US);
        return;
    }
    leaf();
    NO_TAIL_CALL();
}

KEEP void request(enum mood mood)
{
    hot(mood);
    leaf();
    NO_TAIL_CALL();
}

KEEP void serve(int count)
{
    for (int i = 0; i < count; i++)
        request(QUICK);
}

KEEP void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    NO_TAIL_CALL();
}

KEEP void *work(void *barrier)
{
    serve(1000);
    pthread_barrier_wait(barrier);
    return NULL;
}

KEEP void run_threads(void)
{
    pthread_barrier_t barrier;
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work, &barrier) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

KEEP void run_child(void)
{
    pid_t child = fork();
    serve(child ? 7 : 500);
    if (child)
        waitpid(child, NULL, 0);
}

/* Events that do not compress, for a ring to go round. */
KEEP void churn(void)
{
    for (int i = 0; i < 20000; i++) {
        long noise[16];
        for (int j = 0; j < 16; j++)
            noise[j] = random();
        libtrace_event(noise, sizeof noise);
        request(QUICK);
    }
}

KEEP void sleep_and_churn(void)
{
    usleep(LONG_US);
    churn();
    NO_TAIL_CALL();
}

int main(int count, char **arguments)
{
    static const char *const moods[] = {"quick",     "sleeps", "calls-slow",  "dies",         "hangs",
                                        "allocates", "jumps",  "calls-often", "ends-in-libc", "forks-raw"};
    const char *what = arguments[count - 1];
    serve(ROUNDS);
    descend(DEPTH);
    if (setjmp(way_out))
        return 0;
    for (enum mood mood = QUICK; mood <= FORKS_RAW; mood++)
        if (strcmp(what, moods[mood]) == 0)
            request(mood);
    if (child_id == 0)
        serve(ROUNDS);
    if (child_id > 0)
        wait(NULL);
    if (strcmp(what, "threads") == 0) {
        run_threads();
        run_threads();
    }
    if (strcmp(what, "forks") == 0)
        run_child();
    if (strcmp(what, "resets") == 0) {
        libtrace_reset();
        serve(5);
        libtrace_stop();
        serve(ROUNDS);
        libtrace_start();
        serve(6);
    }
    if (strcmp(what, "churns") == 0) {
        slow();
        sleep_and_churn();
    }
    return 0;
}

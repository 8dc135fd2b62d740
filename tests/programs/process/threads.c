#include "process/scenario.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <threads.h>

enum { AT_ONCE = 2000, IN_TURN = 10000, SMALL_STACK = 64 << 10, HANDLED = 2000 };

static pthread_barrier_t everyone;

static void print_resident_kilobytes(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld\n", strtol(line + 6, NULL, 10));
    fclose(status);
}

static pthread_t start(void *(*function)(void *), size_t stack_size)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, stack_size) == 0);
    CHECK(pthread_create(&thread, &attributes, function, NULL) == 0);
    return thread;
}

static void *work_together(void *unused)
{
    work(50);
    pthread_barrier_wait(&everyone);
    work(50);
    return unused;
}

static void at_once(void)
{
    static pthread_t threads[AT_ONCE];
    pthread_barrier_init(&everyone, NULL, AT_ONCE);
    for (int i = 0; i < AT_ONCE; i++)
        threads[i] = start(work_together, SMALL_STACK);
    for (int i = 0; i < AT_ONCE; i++)
        pthread_join(threads[i], NULL);
    print_resident_kilobytes();
}

static pthread_key_t key;

/* Comes back in every round of destructors, so also after the recorder's. */
static void work_at_end(void *value)
{
    work(1);
    pthread_setspecific(key, value);
}

static int work_only_at_end(void *unused)
{
    pthread_setspecific(key, &key);
    return unused != NULL;
}

static void in_turn(void)
{
    pthread_key_create(&key, work_at_end);
    for (int i = 0; i < IN_TURN; i++) {
        thrd_t thread;
        CHECK(thrd_create(&thread, work_only_at_end, NULL) == thrd_success);
        thrd_join(thread, NULL);
    }
    print_resident_kilobytes();
}

static void *work_and_fork(void *unused)
{
    char in_use[2048];
    memset(in_use, 1, sizeof in_use);
    work(200000);
    pid_t child = fork();
    if (child == 0) {
        work(1000);
        execl(own_path, own_path, "work", NULL);
    }
    CHECK(status_of(child) == 0 && in_use[0]);
    return unused;
}

static void minimal_stack(void)
{
    pthread_join(start(work_and_fork, PTHREAD_STACK_MIN), NULL);
}

static void *work_and_stay(void *unused)
{
    work(1);
    pthread_barrier_wait(&everyone);
    pause();
    return unused;
}

static void names(void)
{
    pthread_barrier_init(&everyone, NULL, 2);
    pthread_t thread = start(work_and_stay, SMALL_STACK);
    pthread_barrier_wait(&everyone);
    pthread_setname_np(thread, "named by other");
    prctl(PR_SET_NAME, "named by prctl");
    work(1);
    raise(SIGKILL);
}

static volatile sig_atomic_t handled;
static sigjmp_buf restart;

/* A size that `work` never asks for, from the allocator's cache for it: no lock is taken and no list shared.
 */
static __attribute__((noinline)) void work_in_handler(void)
{
    void *volatile block = malloc(1000);
    free(block);
}

static void handle(int signal)
{
    if (handled >= HANDLED)
        return;
    work_in_handler();
    handled++;
    if (signal == SIGVTALRM)
        siglongjmp(restart, 1);
}

static void interrupt_with(int signal)
{
    static char other_stack[64 << 10];
    work(100000);
    work_in_handler();
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(signal, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = signal}, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 100000}, {0, 100000}}, NULL) == 0);
}

static void nested(void)
{
    interrupt_with(SIGALRM);
    int rounds = 0;
    for (; handled < HANDLED; rounds++)
        work(100);
    printf("%d\n", 100000 + rounds * 100);
}

/* One size, which the cache holds whenever the jump comes. */
static void churn(int depth)
{
    void *volatile block = depth > 0 ? NULL : malloc(24);
    if (depth > 0)
        churn(depth - 1);
    free(block);
}

static void jumps(void)
{
    if (sigsetjmp(restart, 1) == 0)
        interrupt_with(SIGVTALRM);
    while (handled < HANDLED)
        churn(handled % 64);
    work(1000);
}

static void *work_for_ever(void *unused)
{
    pthread_barrier_wait(&everyone);
    for (;;)
        work(1000);
    return unused;
}

static void killed_while_busy(void)
{
    pthread_barrier_init(&everyone, NULL, 4);
    for (int i = 0; i < 3; i++)
        start(work_for_ever, SMALL_STACK);
    pthread_barrier_wait(&everyone);
    usleep((useconds_t)(getpid() * 7919L % 5000));
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(at_once), SCENARIO(in_turn), SCENARIO(minimal_stack),     SCENARIO(names),
        SCENARIO(nested),  SCENARIO(jumps),   SCENARIO(killed_while_busy), {0}};
    return run_scenario(argc, argv, scenarios);
}

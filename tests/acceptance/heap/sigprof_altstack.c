/* A built-in sampling profiler takes backtraces from SIGPROF on an alternate stack, often
 * in the middle of malloc. A second handler, entered only through raise, allocates there. */
/* expect exit=0 */
#include "check.h"
#include <execinfo.h>
#include <signal.h>
#include <time.h>

static char alternate_stack[64 * 1024];
static volatile sig_atomic_t samples;

static void take_sample(int signal)
{
    (void)signal;
    void *frames[32];
    CHECK(backtrace(frames, 32) > 0);
    samples++;
}

static void write_report(int signal)
{
    (void)signal;
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0);
    CHECK(stack.ss_sp == alternate_stack && (stack.ss_flags & SS_ONSTACK));
    void *report = malloc(200); /* expect allocs=100 bytes=20000 live=20000 */
    CHECK(report);

    /* On aarch64, libgcc misreads a signal that comes on the way out of a handler, and can crash. */
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
}

static void handle(int signal, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK | SA_RESTART};
    CHECK(sigaction(signal, &action, NULL) == 0);
}

int main(void)
{
    stack_t stack = {.ss_sp = alternate_stack, .ss_size = sizeof alternate_stack};
    CHECK(sigaltstack(&stack, NULL) == 0);
    take_sample(0); /* the first backtrace loads the unwinder, which a handler must not do */
    handle(SIGPROF, take_sample);
    handle(SIGUSR1, write_report);

    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    struct itimerspec period = {{0, 250000}, {0, 250000}};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &period, NULL) == 0);

    for (int i = 0; i < 100; i++) {
        for (int j = 0; j < 2000; j++)
            free(malloc(1500)); /* expect allocs=200000 bytes=300000000 live=0 */
        raise(SIGUSR1);         /* expect through allocs=100 bytes=20000 */
    }
    while (samples < 10)
        pause();
    CHECK(timer_delete(timer) == 0);
    puts("sampled");
    return 0;
}

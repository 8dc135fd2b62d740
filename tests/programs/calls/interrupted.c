/* A fast timer interrupts a loop of calls, and so the hooks too. With `jump`, its handler leaves by
 * siglongjmp. The handler's stack lies above the thread's. Prints how often the handler ran. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#include "calls/calls.h"

enum { TICKS = 2000 };

static sigjmp_buf restart;
static volatile sig_atomic_t ticks, jumps;

static KEEP void leaf(void)
{
    sink++;
}

static KEEP void middle(void)
{
    leaf();
    NO_TAIL_CALL();
}

static KEEP void in_handler(void)
{
    ticks++;
}

static KEEP void on_tick(int number)
{
    (void)number;
    in_handler();
    if (jumps)
        siglongjmp(restart, 1);
}

static KEEP void spin(void)
{
    sigsetjmp(restart, 1);
    for (int target = ticks + 1; target <= TICKS; target++) {
        REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20}, NULL) == 0);
        while (ticks < target)
            middle();
    }
}

static KEEP void *work(void *stack)
{
    sigset_t none;
    sigemptyset(&none);
    REQUIRE(sigaltstack(stack, NULL) == 0 && pthread_sigmask(SIG_SETMASK, &none, NULL) == 0);
    spin();
    return NULL;
}

int main(int argc, char **argv)
{
    char memory[1 << 17];
    stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_ONSTACK};
    sigset_t all;
    pthread_t thread;
    jumps = strcmp(argv[argc - 1], "jump") == 0;
    sigfillset(&all);
    REQUIRE(sigaction(SIGALRM, &action, NULL) == 0 && pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    REQUIRE(pthread_create(&thread, NULL, work, &stack) == 0 && pthread_join(thread, NULL) == 0);
    printf("%d\n", ticks);
    return 0;
}

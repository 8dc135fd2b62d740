/* Prints its own backtraces: from a call, from a fault, and whether those from a timer all reach main. */
#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "common.h"

enum { DEPTH = 32, TICKS = 300 };

static sigjmp_buf recovery;
static volatile int ticks, whole;
static void *return_to_main;

KEEP void print_backtrace(void)
{
    void *frames[DEPTH];
    int count = backtrace(frames, DEPTH);
    for (int i = 0; i < count; i++) {
        Dl_info place;
        CHECK(dladdr(frames[i], &place));
        printf("%s+%#tx\n", strrchr(place.dli_fname, '/'), (char *)frames[i] - (char *)place.dli_fbase);
    }
}

static void on_fault(int number)
{
    print_backtrace();
    siglongjmp(recovery, number);
}

static void arm_timer(void)
{
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, NULL) == 0);
}

static void on_tick(int number)
{
    void *frames[DEPTH];
    for (int i = backtrace(frames, DEPTH); i-- > 0;)
        whole += frames[i] == return_to_main;
    /* NOLINTNEXTLINE(bugprone-signal-handler): the interrupted code never allocates */
    void *volatile block = malloc(number); /* allocates in the handler */
    free(block);
    if (++ticks < TICKS)
        arm_timer();
}

KEEP long fault(volatile long *pointer)
{
    print_backtrace();
    return *pointer + 1; /* NOLINT(clang-analyzer-core.NullDereference): the fault is the point */
}

KEEP long step(long value)
{
    return value & 1 ? 3 * value + 1 : value / 2;
}

KEEP void spin(void)
{
    return_to_main = __builtin_return_address(0);
    arm_timer();
    while (ticks < TICKS)
        sink = step(step(sink + 7)) & 0xffff;
}

int main(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick}, NULL);
    if (!sigsetjmp(recovery, 1))
        sink = fault(NULL);
    spin();
    printf("%d of %d reach main\n", whole, ticks);
    return 0;
}

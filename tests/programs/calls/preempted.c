/* Coroutines that a signal handler switches between, at any instruction outside the C library.
 * Usage: preempted swapcontext|longjmp COROUTINES. Prints how many rounds they made in all. */
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/time.h>
#include <ucontext.h>

#include "process/scenario.h"

#define FRAME __attribute__((noinline, noipa))
#define UNMEASURED __attribute__((no_instrument_function))

enum { COROUTINES_MAX = 64, STACK_SIZE = 128 << 10, BLOCK_SIZE = 777, SWITCHES = 4000, PERIOD_US = 100 };

static struct coroutine {
    ucontext_t context;
    sigjmp_buf place;
    bool has_place;
    volatile bool is_done;
    long rounds, sum;
    char stack[STACK_SIZE];
} coroutines[COROUTINES_MAX];

static ucontext_t outside;
static bool uses_longjmp;
static int count;
static volatile int current;
static volatile long switches;
static uintptr_t libc_start, libc_end;

FRAME static long leaf(long value)
{
    return value + 1; /* leaf's line */
}

FRAME static long one_round(long value)
{
    void *volatile block = malloc(BLOCK_SIZE);
    value = leaf(leaf(value));
    free(block);
    return value;
}

static UNMEASURED void switch_to(int next)
{
    struct coroutine *from = &coroutines[current], *to = &coroutines[next];
    current = next;
    switches++;
    if (!uses_longjmp) {
        CHECK(swapcontext(&from->context, &to->context) == 0);
    } else if (!sigsetjmp(from->place, 1)) {
        from->has_place = true;
        if (to->has_place)
            siglongjmp(to->place, 1);
        setcontext(&to->context);
    }
}

/* A coroutine that is done waits in a loop, which the handler leaves for good. */
static UNMEASURED void preempt(int number, siginfo_t *info, void *context)
{
    uintptr_t address = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    (void)number, (void)info;
    if (address >= libc_start && address < libc_end)
        return;
    for (int i = 1; i < count; i++) {
        if (!coroutines[(current + i) % count].is_done) {
            switch_to((current + i) % count);
            return;
        }
    }
    if (coroutines[current].is_done)
        setcontext(&outside);
}

static UNMEASURED void run(int index)
{
    struct coroutine *self = &coroutines[index];
    for (; switches < SWITCHES; self->rounds++)
        self->sum = one_round(self->sum);
    for (;;)
        self->is_done = true;
}

static int find_libc(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < module->dlpi_phnum && strstr(module->dlpi_name, "/libc.so"); i++) {
        if (module->dlpi_phdr[i].p_type == PT_LOAD && (module->dlpi_phdr[i].p_flags & PF_X)) {
            libc_start = module->dlpi_addr + module->dlpi_phdr[i].p_vaddr;
            libc_end = libc_start + module->dlpi_phdr[i].p_memsz;
        }
    }
    return 0;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3 && (count = atoi(argv[2])) <= COROUTINES_MAX);
    uses_longjmp = strcmp(argv[1], "longjmp") == 0;
    dl_iterate_phdr(find_libc, NULL);
    for (int i = 0; i < count; i++) {
        CHECK(getcontext(&coroutines[i].context) == 0);
        coroutines[i].context.uc_stack = (stack_t){.ss_sp = coroutines[i].stack, .ss_size = STACK_SIZE};
        makecontext(&coroutines[i].context, (void (*)(void))run, 1, i);
    }
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = preempt, .sa_flags = SA_SIGINFO}, NULL) ==
          0);
    sigset_t alarm;
    CHECK(sigemptyset(&alarm) == 0 && sigaddset(&alarm, SIGALRM) == 0);
    CHECK(sigprocmask(SIG_BLOCK, &alarm, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, PERIOD_US}, {0, PERIOD_US}}, NULL) == 0);
    CHECK(swapcontext(&outside, &coroutines[0].context) == 0);
    long rounds = 0;
    for (int i = 0; i < count; rounds += coroutines[i++].rounds)
        CHECK(coroutines[i].sum == 2 * coroutines[i].rounds);
    printf("%ld\n", rounds);
    return 0;
}

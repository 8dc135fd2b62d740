#include "process/scenario.h"

#include <libtrace/api.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <threads.h>
#include <ucontext.h>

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

/* The heap hooks with no allocator behind them, as none survives being left half-way. */
static void churn(int depth)
{
    static char block;
    if (depth > 0) {
        churn(depth - 1);
        return;
    }
    libtrace_pool_allocated(&block, 1);
    libtrace_pool_freed(&block);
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

static void *start_children(void *unused)
{
    char command[sizeof own_path + 16];
    snprintf(command, sizeof command, "exec %s work", own_path);
    for (int i = 0; i < 5; i++) {
        work(10000);
        pid_t child = fork();
        if (child == 0) {
            work(1000);
            _exit(0);
        }
        FILE *stream = popen(command, "r");
        CHECK(status_of(child) == 0 && system(command) == 0 && stream && pclose(stream) == 0);
    }
    return unused;
}

static void children_of_many_threads(void)
{
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        threads[i] = start(start_children, SMALL_STACK);
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
}

static void work_in_coroutine(void)
{
    work(100000);
}

static void tiny_coroutine(void)
{
    static ucontext_t outside, inside;
    const size_t page = 4096;
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages, page, PROT_NONE) == 0 && getcontext(&inside) == 0);
    work(1);
    inside.uc_stack = (stack_t){.ss_sp = pages + page, .ss_size = page};
    inside.uc_link = &outside;
    makecontext(&inside, work_in_coroutine, 0);
    CHECK(swapcontext(&outside, &inside) == 0);
}

static void leave_overflow(int signal)
{
    siglongjmp(restart, signal);
}

static void overflow(int depth)
{
    churn(0);
    if (depth >= 0)
        overflow(depth + 1);
}

static void *overflow_and_recover(void *unused)
{
    static char other_stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    for (volatile int i = 0; i < 100; i++)
        if (sigsetjmp(restart, 1) == 0)
            overflow(0);
    work(1000);
    return unused;
}

static void stack_overflows(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = leave_overflow, .sa_flags = SA_ONSTACK}, NULL);
    pthread_join(start(overflow_and_recover, SMALL_STACK), NULL);
}

static void *churn_until_cancelled(void *unused)
{
    churn(0);
    pthread_barrier_wait(&everyone);
    /* NOLINTNEXTLINE(bugprone-*): the point is to be cancelled inside a hook. */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;)
        churn(0);
    return unused;
}

static void cancelled_anywhere(void)
{
    pthread_barrier_init(&everyone, NULL, 2);
    for (int i = 0; i < 50; i++) {
        pthread_t thread = start(churn_until_cancelled, SMALL_STACK);
        pthread_barrier_wait(&everyone);
        usleep(100);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
    }
    work(1000);
}

static void *outlive_main(void *unused)
{
    for (int i = 0; i < 40; i++)
        pthread_join(start(work_together, SMALL_STACK), NULL);
    return unused;
}

static void main_leaves_first(void)
{
    pthread_barrier_init(&everyone, NULL, 1);
    start(outlive_main, SMALL_STACK);
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(at_once),
                                                SCENARIO(in_turn),
                                                SCENARIO(minimal_stack),
                                                SCENARIO(names),
                                                SCENARIO(nested),
                                                SCENARIO(jumps),
                                                SCENARIO(killed_while_busy),
                                                SCENARIO(children_of_many_threads),
                                                SCENARIO(tiny_coroutine),
                                                SCENARIO(stack_overflows),
                                                SCENARIO(cancelled_anywhere),
                                                SCENARIO(main_leaves_first),
                                                {0}};
    return run_scenario(argc, argv, scenarios);
}

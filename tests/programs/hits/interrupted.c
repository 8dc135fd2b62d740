/* A signal interrupts a function between its first two instructions, where its probe would go. The handler
 * does not return until after a reset. Arguments: coroutine or thread, api or control, and perhaps vast. */
#include <libtrace/api.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "rewriter/common.h"

enum { PAGE = 4096, STACK_SIZE = 1 << 16 };

int load_and_add(const int *address);
__asm__(".text\n.p2align 4\n.type load_and_add, @function\nload_and_add:\n.cfi_startproc\n"
        "xor %eax, %eax\nadd (%rdi), %eax\ninc %eax\ninc %eax\nret\n"
        ".cfi_endproc\n.size load_and_add, . - load_and_add");

static ucontext_t scheduler, coroutine;
static _Atomic bool is_in_handler, may_return;
static int *page, result;

static void switch_away(int signal)
{
    (void)signal;
    swapcontext(&coroutine, &scheduler);
}

static void compute(int signal)
{
    (void)signal;
    for (is_in_handler = true; !may_return;)
        continue;
}

static void *work(void *unused)
{
    result = load_and_add(page);
    return unused;
}

static void reset(const char *side)
{
    if (strcmp(side, "api") == 0) {
        libtrace_reset();
    } else {
        puts("interrupted");
        fflush(stdout);
        getchar();
    }
    CHECK(mprotect(page, PAGE, PROT_READ) == 0);
}

static void in_coroutine(const char *side)
{
    signal(SIGSEGV, switch_away);
    getcontext(&coroutine);
    /* Far from any thread's stack. */
    coroutine.uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, (void (*)(void))work, 1, NULL);
    swapcontext(&scheduler, &coroutine);
    reset(side);
    signal(SIGSEGV, SIG_DFL);
    swapcontext(&scheduler, &coroutine);
}

static void in_thread(const char *side)
{
    pthread_t thread;
    signal(SIGSEGV, compute);
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    while (!is_in_handler)
        continue;
    reset(side);
    signal(SIGSEGV, SIG_DFL);
    may_return = true;
    pthread_join(thread, NULL);
}

int main(int count, char **arguments)
{
    page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 40;
    CHECK(mprotect(page, PAGE, PROT_NONE) == 0);
    /* Too much to search. */
    if (count > 3)
        CHECK(mmap(NULL, 1L << 38, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                   0) != MAP_FAILED);
    (strcmp(arguments[1], "thread") == 0 ? in_thread : in_coroutine)(arguments[2]);
    printf("%d\n", result);
    return 0;
}

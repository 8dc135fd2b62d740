/* Runs cold code on a stack of one page, as a coroutine might, with a guard below it. */
#include <sys/mman.h>
#include <ucontext.h>

#include "hits/cold_code.h"

enum { PAGE_SIZE = 4096 };

static long sum;

static void run_all(void)
{
    for (int step = 0; step < STEP_COUNT; step++)
        sum += run_step(step); /* on the small stack */
}

int main(void)
{
    static ucontext_t outer, inner;
    char *pages = mmap(NULL, 2 * PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages, PAGE_SIZE, PROT_NONE) == 0 && getcontext(&inner) == 0);
    inner.uc_stack = (stack_t){.ss_sp = pages + PAGE_SIZE, .ss_size = PAGE_SIZE};
    inner.uc_link = &outer;
    makecontext(&inner, run_all, 0);
    CHECK(swapcontext(&outer, &inner) == 0);
    printf("%ld\n", sum);
    return 0;
}

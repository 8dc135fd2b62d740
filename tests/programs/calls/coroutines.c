/* Coroutines that yield from two calls deep. `coroutines heap|frame|migrate` says where their stacks are, or
 * that each round is resumed by a new thread. The last one is never finished. */
#include <pthread.h>
#include <ucontext.h>

#include "calls/calls.h"

enum { COUNT = 4, ROUNDS = 50, STACK_SIZE = 1 << 16 };

static ucontext_t scheduler, contexts[COUNT];

static KEEP void leaf(void)
{
    sink++;
}

static KEEP void yield(int self)
{
    REQUIRE(swapcontext(&contexts[self], &scheduler) == 0);
}

static KEEP void step(int self)
{
    leaf();
    yield(self);
    leaf();
    NO_TAIL_CALL();
}

static KEEP void body(int self)
{
    for (int round = 0; round < ROUNDS; round++)
        step(self);
    NO_TAIL_CALL();
}

static KEEP void resume(int which)
{
    REQUIRE(swapcontext(&scheduler, &contexts[which]) == 0);
}

static KEEP void *run_round(void *count)
{
    for (int which = 0; which < *(int *)count; which++)
        resume(which);
    return NULL;
}

static KEEP void prepare(int which, char *stack)
{
    REQUIRE(stack && getcontext(&contexts[which]) == 0);
    contexts[which].uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    contexts[which].uc_link = &scheduler;
    makecontext(&contexts[which], (void (*)(void))body, 1, which);
}

int main(int argc, char **argv)
{
    char in_frame[COUNT][STACK_SIZE];
    const char *mode = argv[argc - 1];
    for (int which = 0; which < COUNT; which++)
        prepare(which, strcmp(mode, "frame") == 0 ? in_frame[which] : malloc(STACK_SIZE));
    for (int round = 0; round <= ROUNDS; round++) {
        int count = round < ROUNDS ? COUNT : COUNT - 1;
        pthread_t thread;
        if (strcmp(mode, "migrate") != 0)
            run_round(&count);
        else
            REQUIRE(pthread_create(&thread, NULL, run_round, &count) == 0 && pthread_join(thread, NULL) == 0);
    }
    printf("%ld\n", sink);
    return 0;
}

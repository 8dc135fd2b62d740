/* A coroutine moves between threads; another is left by setcontext; a forked child returns from calls. */
/* expect exit=0 */
#include <pthread.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "case.h"

static ucontext_t home, task, again;

static KEEP void yield(void) /* expect function=yield calls=4 */
{
    swapcontext(&task, &home);
    sink = 1; /* expect count=4 */
}

static KEEP void descend(int n) /* expect function=descend calls=4 */
{
    volatile char large[9000];
    large[0] = 0;
    yield();
    if (n)
        descend(n - 1);
    sink = large[0]; /* expect count=4 */
}

static KEEP void *resume(void *unused) /* expect function=resume calls=5 */
{
    swapcontext(&home, &task);
    return unused;
}

static KEEP void go_back(void) /* expect function=go_back calls=3 aborted=3 */
{
    setcontext(&again);
    sink = 2; /* expect count=0 */
}

static KEEP void retry(void) /* expect function=retry calls=1 */
{
    static volatile int tries;
    getcontext(&again);
    if (tries++ < 3) /* expect count=4 */
        go_back();
}

static KEEP int split(int n) /* expect function=split calls=3 */
{
    int child = n ? split(n - 1) : fork();
    sink = child; /* expect count=6 */
    return child;
}

static KEEP void replace(void) /* expect function=replace calls=1 aborted=1 */
{
    execl("/bin/true", "true", NULL); /* expect count=1 */
    sink = 3;                         /* expect count=0 */
}

int main(void)
{
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = malloc(1 << 17), .ss_size = 1 << 17};
    task.uc_link = &home;
    makecontext(&task, (void (*)(void))descend, 1, 3);
    for (int i = 0; i < 5; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, resume, NULL);
        pthread_join(thread, NULL);
    }
    retry();
    if (split(2) == 0)
        replace();
    wait(NULL);
}

/* Faults that are survived by siglongjmp from another stack, a cancelled thread, and one that kills. */
/* expect signal=11 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include "case.h"

static sigjmp_buf recovery;
static int *volatile nowhere;

static KEEP void on_fault(int number) /* expect function=on_fault calls=5 aborted=5 */
{
    siglongjmp(recovery, number); /* expect count=5 */
}

static KEEP void touch(int *place) /* expect function=touch calls=11 aborted=6 */
{
    *(volatile int *)place = 1; /* expect count=11 */
    sink = 1;
}

static KEEP void attempt(int i) /* expect function=attempt calls=10 */
{
    int cell;
    if (sigsetjmp(recovery, 1) == 0) {
        touch(i & 1 ? nowhere : &cell);
        sink = 2; /* expect count=5 */
    } else {
        sink = 3; /* expect count=5 */
    }
}

static KEEP void tidy(void *unused) /* expect function=tidy calls=2 */
{
    sink = (long)unused; /* expect count=2 */
}

static KEEP void end_thread(void *exits) /* expect function=end_thread calls=2 aborted=2 */
{
    if (exits)
        pthread_exit(NULL); /* expect count=1 */
    pause();                /* expect count=1 */
    sink = 4;               /* expect count=0 */
}

static KEEP void *thread_main(void *exits) /* expect function=thread_main calls=2 aborted=2 */
{
    pthread_cleanup_push(tidy, NULL);
    end_thread(exits);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) /* expect function=main calls=1 aborted=1 */
{
    char other_stack[65536];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
    for (int i = 0; i < 10; i++)
        attempt(i);
    for (long exits = 0; exits < 2; exits++) {
        pthread_t thread;
        pthread_create(&thread, NULL, thread_main, (void *)exits);
        if (!exits)
            pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
    signal(SIGSEGV, SIG_DFL);
    touch(nowhere);
    sink = 5; /* expect count=0 */
}

/* Threads and processes that start where no hook sees it, and a coroutine that moves between threads. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include "common.h"

enum { ROUNDS = 2000000 };

static sem_t timer_done;
static ucontext_t coroutine, resumer;

static KEEP int work(void *unused)
{
    for (volatile int i = 0; i < ROUNDS; i++)
        __asm__ volatile("nop" : : "r"(unused)); /* runs 14000000 */
    return 0;
}

static void on_timer(union sigval value)
{
    work(value.sival_ptr);
    sem_post(&timer_done);
}

static void work_in_threads(void)
{
    thrd_t threads[2];
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
    CHECK(sem_init(&timer_done, 0, 0) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    for (int i = 0; i < 2; i++)
        CHECK(thrd_create(&threads[i], work, NULL) == thrd_success);
    work(NULL);
    for (int i = 0; i < 2; i++)
        CHECK(thrd_join(threads[i], NULL) == thrd_success);
    CHECK(sem_wait(&timer_done) == 0);
}

static pid_t fork_inline(void)
{
    long result = SYS_fork;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    return (pid_t)result;
}

static void work_in_children(void)
{
    if (_Fork() == 0)
        _exit(work(NULL));
    if (fork_inline() == 0)
        _exit(work(NULL));
    work(NULL);
    for (int status, i = 0; i < 2; i++)
        CHECK(wait(&status) > 0 && status == 0);
}

static void yield_forever(void)
{
    for (;;) {
        sink = 1; /* runs 200 */
        swapcontext(&coroutine, &resumer);
    }
}

static void *resume(void *unused)
{
    CHECK(swapcontext(&resumer, &coroutine) == 0);
    return unused; /* runs 200 */
}

static void resume_in_turn(void)
{
    static char stack[1 << 16];
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, yield_forever, 0);
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, resume, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
}

int main(void)
{
    work_in_children();
    work_in_threads();
    resume_in_turn();
    return 0;
}

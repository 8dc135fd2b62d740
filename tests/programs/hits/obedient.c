/* Carries out one order for each line of its input, and answers with a number. */
#include <libtrace/api.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rewriter/common.h"

KEEP static void serve(int is_rare)
{
    sink += 1; /* always */
    if (is_rare)
        sink += 2; /* rare */
    else
        sink += 3; /* usual */
}

KEEP static void clean_up(void)
{
    sink += 4; /* clean */
}

KEEP static void never(void)
{
    sink += 5; /* never */
}

/* A stop would make this wait fail. */
static void *sleep_for_ever(void *unused)
{
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
    abort();
    return unused;
}

static void *spin_for_ever(void *unused)
{
    for (long turns = 0;; turns++)
        sink = turns % 3 ? turns : -turns; /* spins */
    return unused;
}

static int obey(const char *order)
{
    pthread_t thread;
    if (strcmp(order, "usual") == 0 || strcmp(order, "rare") == 0)
        serve(*order == 'r');
    else if (strcmp(order, "clean") == 0)
        clean_up();
    else if (strcmp(order, "threads") == 0)
        return pthread_create(&thread, NULL, sleep_for_ever, NULL) ||
               pthread_create(&thread, NULL, spin_for_ever, NULL);
    else if (strcmp(order, "stop") == 0)
        return libtrace_stop();
    else if (strcmp(order, "start") == 0)
        return libtrace_start();
    else if (strcmp(order, "reset") == 0)
        return libtrace_reset();
    else if (strcmp(order, "child") == 0 && fork() == 0) {
        serve(0);
        clean_up();
        _exit(0);
    } else if (strcmp(order, "child") == 0)
        wait(NULL);
    else if (strcmp(order, "kill") == 0)
        raise(SIGKILL);
    else
        never();
    return 0;
}

int main(void)
{
    for (char order[32]; scanf("%31s", order) == 1; fflush(stdout))
        printf("%d\n", obey(order));
    return 0;
}

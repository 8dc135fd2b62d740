/* A parent with a second thread, and two children in turn. The first holds 40 MiB for a while and keeps 1
 * MiB. The second keeps 3 MiB, which only a block of its parent's points to, and loses 77 bytes. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../acceptance/leaks/scrub.h"

enum { MIB = 1 << 20 };

static void **shelf;
static void *volatile kept, *volatile helped;

static void swell(void)
{
    kept = malloc(40 * MIB);
    free(kept);
    kept = malloc(MIB);
}

static void shelve(void)
{
    *shelf = malloc(3 * MIB); /* shelved */
    kept = malloc(77);        /* lost */
    kept = NULL;
}

static void *help(void *unused)
{
    pthread_setname_np(pthread_self(), "helper");
    helped = malloc(5000);
    return unused;
}

int main(void)
{
    shelf = calloc(1, sizeof *shelf); /* the shelf */
    for (int child = 0; child < 2; child++) {
        if (fork() == 0) {
            (child ? shelve : swell)();
            scrub();
            return 0;
        }
        wait(NULL);
    }
    pthread_t thread;
    return pthread_create(&thread, NULL, help, NULL) || pthread_join(thread, NULL);
}

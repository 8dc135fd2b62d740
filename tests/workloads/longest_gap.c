/* Allocates and reads the clock without pause, beside a number of sleeping threads. Each line of input asks
 * for the longest gap since the last, in nanoseconds. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void *sleep_for_ever(void *unused)
{
    pause();
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    for (long left = count > 1 ? strtol(arguments[1], NULL, 10) : 0; left > 0; left--)
        pthread_create(&thread, NULL, sleep_for_ever, NULL);
    for (long longest = 0, last = now();;) {
        void *volatile block = malloc(64);
        free(block);
        char byte;
        int is_asked = poll(&(struct pollfd){0, POLLIN, 0}, 1, 0) > 0;
        long time = now();
        longest = time - last > longest ? time - last : longest;
        last = time;
        if (is_asked && read(0, &byte, 1) != 1)
            return 0;
        if (is_asked) {
            dprintf(1, "%ld\n", longest);
            longest = 0;
        }
    }
}

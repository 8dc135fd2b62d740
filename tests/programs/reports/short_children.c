/* A server that forks for each request. A child leaves half of its blocks to its exit, so nothing grows.
 * Its start-up is a burst, which makes reports slice the run by work. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

int main(void)
{
    for (int block = 0; block < 30000; block++)
        free(kept = malloc(100));
    for (int request = 0; request < 300; request++) {
        usleep(4000);
        if (fork() == 0) {
            for (int block = 0; block < 100; block++) {
                free(kept = malloc(100));
                kept = malloc(1000);
            }
            _exit(0);
        }
        wait(NULL);
    }
    puts("ready");
    fflush(stdout);
    return getchar() != EOF;
}

/* Two workers in turn serve the same requests. The second keeps a block of each in a table. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REQUESTS = 20000 };

static void *volatile sessions[REQUESTS], *volatile scratch;

static void serve(int remembers)
{
    for (int request = 0; request < REQUESTS; request++) {
        for (int step = 0; step < 8; step++)
            free(scratch = malloc(64));
        if (remembers)
            sessions[request] = malloc(512); /* remembered */
    }
}

int main(void)
{
    for (int worker = 0; worker < 2; worker++) {
        if (fork() == 0) {
            serve(worker);
            return 0;
        }
        wait(NULL);
    }
    return 0;
}

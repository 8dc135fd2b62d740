/* Starts with more live blocks than a small ring can list, so that it is sampled from then on, and then leaks
 * at an even pace. */
#include <stdlib.h>
#include <unistd.h>

static void *volatile kept;

int main(void)
{
    for (int block = 0; block < 100000; block++)
        kept = malloc(16);
    for (int round = 0; round < 300; round++) {
        usleep(1000);
        for (int request = 0; request < 100; request++) {
            free(kept = malloc(100));
            kept = malloc(4000);
        }
    }
    return 0;
}

/* Keeps 800 KiB, and twice holds a large block for no longer than it takes to free it. */
#include <stdlib.h>
#include <unistd.h>

enum { MIB = 1 << 20, PAUSE_US = 60000 };

static void *volatile kept, *volatile brief;

int main(void)
{
    kept = malloc(800 << 10); /* kept */
    usleep(PAUSE_US);
    brief = malloc(200 * MIB); /* first */
    free(brief);
    usleep(PAUSE_US);
    brief = malloc(300 * MIB); /* second */
    free(brief);
    usleep(PAUSE_US);
    return 0;
}

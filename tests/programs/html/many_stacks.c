/* Allocates 16 bytes on each of 65,536 different stacks. */
#include <stdlib.h>

static void *volatile sink;

static void descend(unsigned path);

static void left(unsigned path)
{
    descend(path);
}

static void right(unsigned path)
{
    descend(path);
}

static void descend(unsigned path)
{
    if (path == 1)
        sink = malloc(16);
    else
        (path & 1 ? left : right)(path >> 1);
}

int main(void)
{
    for (unsigned path = 1 << 16; path < 1 << 17; path++)
        descend(path);
    return 0;
}

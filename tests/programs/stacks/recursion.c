/* Allocates 8 bytes at each of N levels of recursion, and 1 MB at the last. */
#include <stdlib.h>

static void *volatile sink;

static void bottom(void)
{
    sink = malloc(1000000);
}

static void descend(long levels)
{
    sink = malloc(8);
    if (levels > 1)
        descend(levels - 1);
    else
        bottom();
}

int main(int count, char **words)
{
    descend(count > 1 ? strtol(words[1], NULL, 10) : 1);
    return 0;
}

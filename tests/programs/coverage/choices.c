#include <stdlib.h>

static volatile int sink;

static void choose(int x)
{
    if (x > 0) /* one-armed */
        sink = x;
}

void unused(int x)
{
    if (x) /* unreached */
        sink = x;
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) /* loop */
        choose(atoi(arguments[i]));
    return 0;
}

/* Allocates from one function, waits, and then from another; the argument is how many blocks that leaks. */
#include <stdlib.h>
#include <unistd.h>

static void *volatile sink;

static void load_early(void)
{
    for (int count = 0; count < 300; count++)
        sink = malloc(1024); /* early */
}

static void leak_late(int blocks)
{
    for (int count = 0; count < blocks; count++)
        sink = malloc(2048); /* late */
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2; /* never */
    load_early();
    usleep(500000);
    leak_late(atoi(argv[1]));
    return 0;
}

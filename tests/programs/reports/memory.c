/* Memory that the live heap does not explain. Usage: memory fragment|map */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BLOCKS = 20000, BLOCK_SIZE = 4000, MIB = 1 << 20 };

static void *blocks[BLOCKS];

static void fragment(void)
{
    for (int index = 0; index < BLOCKS; index++)
        blocks[index] = memset(malloc(BLOCK_SIZE), 1, BLOCK_SIZE);
    for (int index = 0; index < BLOCKS; index++)
        if (index % 20 != 19)
            free(blocks[index]);
}

static void map(void)
{
    char *start =
        mmap(NULL, 80 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* mapped */
    memset(start, 1, 80 * MIB);
    munmap(start + 10 * MIB, 20 * MIB);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "map") == 0)
        map();
    else
        fragment();
    for (int tick = 0; tick < 60; tick++) {
        usleep(10000);
        free(malloc(10));
    }
    return 0;
}

/* Two busy processes hold 4 MB of small blocks in turn, or with an argument at the same time. Both sleep just
 * before they allocate and free, which is when a stale time would misplace their events. */
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BLOCKS = 100, BLOCK_SIZE = 40000 };

static void *blocks[BLOCKS];

#ifdef HIDE_VDSO
unsigned long __getauxval(unsigned long type);

unsigned long getauxval(unsigned long type)
{
    return type == AT_SYSINFO_EHDR ? 0 : __getauxval(type);
}
#endif

static void hold(void)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(BLOCK_SIZE);
}

static void release(void)
{
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

static void meet(int in, int out)
{
    char byte = 0;
    if (write(out, &byte, 1) != 1 || read(in, &byte, 1) != 1)
        abort();
    usleep(30000);
}

int main(int count, char **arguments)
{
    (void)arguments;
    int down[2], up[2];
    if (pipe(down) || pipe(up))
        return 1;
    pid_t child = fork();
    int in = child ? up[0] : down[0], out = child ? down[1] : up[1];
    for (int i = 0; i < 100000; i++)
        free(malloc(16));
    int first = child ? 0 : count > 1 ? 1 : 2, last = child ? 1 + (count > 1) : 3;
    for (int step = 0; step < 4; step++) {
        meet(in, out);
        if (step == first)
            hold();
        if (step == last)
            release();
    }
    return child && wait(NULL) != child;
}

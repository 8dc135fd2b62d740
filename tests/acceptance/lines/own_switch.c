/* Coroutines switched by a routine in assembly, on small adjacent stacks that are used again. */
/* expect exit=0 */
#include "case.h"
#include "transfer.h"

static void *home, *tasks[3];
static _Alignas(16) void *stacks[3][2048];
static volatile int current;

static KEEP void yield(void) /* expect function=yield calls=24 */
{
    transfer(&tasks[current], home);
    sink = 1; /* expect count=24 */
}

static KEEP void task(void) /* expect function=task calls=6 aborted=6 */
{
    for (int i = 0; i < 4; i++)
        yield();
    transfer(&tasks[current], home); /* expect count=6 */
    sink = 2;                        /* expect count=0 */
}

static KEEP void resume(int which) /* expect function=resume calls=30 */
{
    current = which;
    transfer(&home, tasks[which]);
    sink = 3; /* expect count=30 */
}

int main(void) /* expect function=main calls=1 */
{
    for (int life = 0; life < 2; life++) {
        for (int i = 0; i < 3; i++) {
            tasks[i] = &stacks[i][2048 - TRANSFER_WORDS];
            stacks[i][2046] = (void *)task;
        }
        for (int round = 0; round < 15; round++)
            resume(round % 3);
    }
    return 0;
}

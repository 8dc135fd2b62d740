/* Heaps of different shapes through a run, one line each. Usage: trends SHAPE [wait]
 * With `wait` it prints a line at the end, and stays until stdin closes. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 100000, BATCH = STEPS / 10, SIZE = 200 };

static void *volatile kept;
static void *blocks[STEPS];
static const char *shape;

static bool is(const char *name)
{
    return strcmp(shape, name) == 0;
}

static void release(int count, int spared_every)
{
    for (int index = 0; index < count; index++)
        if (!spared_every || index % spared_every != 0)
            free(blocks[index]);
}

static void step(int number)
{
    for (int part = 0; part < 3 && !is("build"); part++)
        free(kept = malloc(64));
    if (is("late") && number >= STEPS * 4 / 5)
        kept = malloc(SIZE); /* late */
    if (is("steps") && number % (STEPS / 5) == STEPS / 10)
        kept = malloc(100 * SIZE); /* steps */
    if (is("realloc") && number % 10 == 0)
        blocks[0] = realloc(blocks[0], number + SIZE); /* realloc */
    if (is("build") || is("freed"))
        blocks[number] = malloc(SIZE);
    if (is("sawtooth") || is("batches")) {
        blocks[number % BATCH] = malloc(SIZE); /* sawtooth */
        if (number % BATCH == BATCH - 1)
            release(BATCH, is("sawtooth") ? 50 : 0);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    shape = argv[1];
    for (int number = 0; number < STEPS; number++)
        step(number);
    if (is("freed"))
        release(STEPS, 0);
    if (argc > 2 && (puts("done") < 0 || fflush(stdout) != 0 || getchar() != EOF))
        return 1;
    return 0;
}

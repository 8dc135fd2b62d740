/* Lines with known counts. An argument makes `optional` run. */
#include "coverage/tally.h"

volatile int sink;

static void optional(void)
{
    sink = 1; /* only with an argument */
}

static void step(int i)
{
    // clang-format off
    if (i == 9) for (int k = 0; k < 40; k++) sink = k; /* two statements */
    // clang-format on
    sink = twice(i); /* a call */
}

int main(int count, char **words)
{
    (void)words;
    for (int i = 0; i < 10; i++)
        step(i); /* ten times */
    if (count > 1)
        optional();
    return 0;
}

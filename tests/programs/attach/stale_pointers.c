/* At each order it loses blocks, whose only pointers are left behind in a freed one. */
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 200 };

static void *volatile fences[2];

static void lose(void)
{
    fences[0] = malloc(5000);
    void *volatile *table = malloc(BLOCKS * sizeof *table);
    fences[1] = malloc(5000);
    for (int i = 0; i < BLOCKS; i++)
        table[i] = malloc(2000); /* lost */
    free((void *)table);
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("0");
    for (char order[32]; fgets(order, sizeof order, stdin); puts("0"))
        if (order[0] == 'l')
            lose();
    return 0;
}

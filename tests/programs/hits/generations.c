/* Each generation runs some cold code, forks, and then runs what its child has run. */
#include <sys/wait.h>
#include <unistd.h>

#include "hits/cold_code.h"

enum { GENERATIONS = 4, PATIENCE_SECONDS = 60 };

int main(void)
{
    long sum = run_step(0); /* first */
    int generation = 1, status = 0;
    for (; generation < GENERATIONS && fork() == 0; generation++) {
        alarm(PATIENCE_SECONDS);
        sum += run_step(generation); /* descendant */
    }
    wait(&status);
    for (int step = 0; step < 2 * GENERATIONS; step++)
        sum += run_step(step);
    printf("%d: %ld, status %d\n", generation, sum, status);
    return 0;
}

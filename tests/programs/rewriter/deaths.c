/* Dies in the middle of rewritten code: by a fault, or with an argument by a timer's signal. */
#include <sys/time.h>

#include "common.h"

static KEEP void spin(void)
{
    for (long i = 0;; i++) {
        if (i < 0)
            sink = 1; /* runs 0 */
        if (i >= 0)
            sink = 2;
        else
            puts("unreached"); /* runs 0 */
    }
}

static KEEP void never_entered(long value)
{
    sink = value; /* runs 0 */
}

static KEEP void fault(volatile long *pointer, int rounds)
{
    if (rounds == 3) {
        sink = 3;     /* before the fault */
        if (*pointer) /* NOLINT(clang-analyzer-core.NullDereference): the fault is the point */
            never_entered(*pointer);
        sink = 4; /* runs 0 */
    }
}

int main(int count, char **arguments)
{
    if (arguments[count - 1] != arguments[0]) {
        CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000}, NULL) == 0);
        spin();
    }
    for (int i = 0;; i++)
        fault(NULL, i);
}

/* Far more calls than a small ring holds, some of them abandoned, under calls that stay open until a kill.
 * `long_run DEPTH`. */
#include <setjmp.h>
#include <signal.h>

#include "calls/calls.h"

enum { ROUNDS = 3000, LEAVES = 1000 };

static jmp_buf recovery;

static KEEP void leaf(void)
{
    sink++;
}

static KEEP void gives_up(void)
{
    longjmp(recovery, 1);
}

static KEEP void one_round(void)
{
    for (int index = 0; index < LEAVES; index++)
        leaf();
    if (setjmp(recovery) == 0)
        gives_up();
}

static KEEP void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    for (int round = 0; depth == 1 && round < ROUNDS; round++)
        one_round();
    NO_TAIL_CALL();
}

static KEEP void serve(int depth)
{
    descend(depth);
    raise(SIGKILL);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    serve((int)strtol(argv[argc - 1], NULL, 10));
    NO_TAIL_CALL();
    return 0;
}

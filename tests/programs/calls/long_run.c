/* Far more calls than a small ring holds, some of them abandoned, under calls that stay open until a kill.
 * `long_run [varied] DEPTH`. With `varied`, each leaf calls one of 16 functions at random: 1.5 MB of choices
 * that nothing can compress, however regular the clock is. */
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "calls/calls.h"

enum { ROUNDS = 3000, LEAVES = 1000 };

static jmp_buf recovery;

static bool is_varied;

#define EACH_CHOICE(DO) \
    DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12) DO(13) DO(14) DO(15)
#define DEFINE_CHOICE(number)              \
    static KEEP void choice_##number(void) \
    {                                      \
        sink += (number);                  \
    }
#define NAME_CHOICE(number) choice_##number,

EACH_CHOICE(DEFINE_CHOICE)

static void (*const choices[])(void) = {EACH_CHOICE(NAME_CHOICE)};

static KEEP void leaf(void)
{
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    if (is_varied)
        choices[state >> 60]();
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
    is_varied = argc > 2;
    serve((int)strtol(argv[argc - 1], NULL, 10));
    NO_TAIL_CALL();
    return 0;
}

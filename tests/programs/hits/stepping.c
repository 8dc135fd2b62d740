/* Takes a backtrace at each instruction of code that runs for the first time, and so in every part of a
 * probe. */
#include <execinfo.h>
#include <signal.h>

#include "hits/cold_code.h"

enum { TRAP_FLAG = 0x100, MOST_FRAMES = 32 };

static void *in_main;
static long traps, lost;

static void look_for_main(int signal)
{
    (void)signal;
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    while (count > 0 && frames[count - 1] != in_main)
        count--;
    traps++;
    lost += count == 0;
}

KEEP static void step_through(void)
{
    in_main = __builtin_return_address(0);
    look_for_main(0);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
    for (int step = 0; step < 2; step++)
        sink = run_step(step);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
}

int main(void)
{
    signal(SIGTRAP, look_for_main);
    step_through();
    CHECK(traps > 1000);
    printf("%ld lost\n", lost);
    return 0;
}

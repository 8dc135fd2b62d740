/* Each wait takes 20 ms, in a function that is not to be chosen. The one in main is in no chosen call. */
#include <unistd.h>

#include "calls/calls.h"

KEEP static void sleeps(void)
{
    REQUIRE(usleep(20 * 1000) == 0);
}

KEEP static void chosen_first(void)
{
    sleeps();
    NO_TAIL_CALL();
}

KEEP static void chosen_after_a_wait(void)
{
    sink++;
}

KEEP static void chosen_by_tail_call(void)
{
    sleeps();
}

int main(void)
{
    chosen_first();
    sleeps();
    chosen_after_a_wait();
    chosen_by_tail_call();
    return 0;
}

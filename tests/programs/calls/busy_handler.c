/* A timer interrupts a loop of calls, and so the hooks too. Its handler makes enough calls to fill buffers.
 */
#include <signal.h>
#include <sys/time.h>

#include "calls/calls.h"

enum { TICKS = 300, CALLS = 1000 };

static volatile sig_atomic_t ticks;

static KEEP void leaf(void)
{
    sink++;
}

/* Of uneven length, so that its events do not compress to nothing. */
static KEEP void in_handler(void)
{
    for (long left = random() % 300; left > 0; left--)
        sink++;
}

static KEEP void on_tick(int number)
{
    (void)number;
    for (int call = 0; call < CALLS; call++)
        in_handler();
    ticks++;
}

int main(void)
{
    signal(SIGALRM, on_tick);
    for (int target = 1; target <= TICKS; target++) {
        REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20}, NULL) == 0);
        while (ticks < target)
            leaf();
    }
    return 0;
}

/* One call that sleeps, and then fills a small ring several times over with allocations alone.
 * `only_allocates returns|killed`. */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#include "calls/calls.h"

enum { SLEEP_US = 200 * 1000, ALLOCATIONS = 400 * 1000 };

static KEEP void churn(bool is_killed)
{
    REQUIRE(usleep(SLEEP_US) == 0);
    uint64_t state = 0;
    for (int index = 0; index < ALLOCATIONS; index++) {
        /* Random sizes, which do not compress. */
        state = state * 6364136223846793005U + 1442695040888963407U;
        void *volatile block = malloc(state >> 49);
        free(block);
    }
    if (is_killed)
        raise(SIGKILL);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    churn(strcmp(argv[argc - 1], "killed") == 0);
    NO_TAIL_CALL();
    return 0;
}

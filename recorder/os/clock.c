#include "recorder/os/clock.h"

#include <time.h>

enum {
    ANCHOR_ATTEMPTS = 3,
    ANCHOR_MAX_TICKS = 2000 /* a longer read was interrupted */
};

static clock_reader *read_clock;
clock_reader *clock_kernel_reader;

void clock_use(clock_reader *reader)
{
    read_clock = reader;
}

void clock_choose(enum clock_choice choice)
{
    bool asks_kernel =
        choice == CLOCK_CHOICE_KERNEL || (choice == CLOCK_CHOICE_AUTO && !time_stamp_is_invariant());
    clock_kernel_reader = asks_kernel ? read_clock : NULL;
}

/* The vDSO is built without vector registers, as all of the kernel is. */
__attribute__((target("general-regs-only"))) uint64_t clock_kernel_ticks(void)
{
    struct timespec now;
    if (clock_kernel_reader(CLOCK_MONOTONIC, &now) != 0)
        return 0;
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t nanoseconds(clockid_t clock)
{
    struct timespec now = {0, 0};
    if (read_clock)
        read_clock(clock, &now);
    else
        os_call(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t clock_monotonic_ns(void)
{
    return nanoseconds(CLOCK_MONOTONIC);
}

struct clock_anchor clock_anchor_now(void)
{
    struct clock_anchor anchor = {.wall_ns = nanoseconds(CLOCK_REALTIME)};
    if (clock_kernel_reader) {
        anchor.ticks = anchor.monotonic_ns = clock_kernel_ticks();
        return anchor;
    }
    for (int attempt = 0; attempt < ANCHOR_ATTEMPTS; attempt++) {
        uint64_t before = clock_ticks_after();
        anchor.monotonic_ns = clock_monotonic_ns();
        uint64_t span = clock_ticks_after() - before;
        anchor.ticks = before + span / 2;
        if (span <= ANCHOR_MAX_TICKS)
            break;
    }
    return anchor;
}

/* Functions that end in a tail call, each of which sleeps for 10 ms. Built with -O2. */
#include <unistd.h>

#include "calls/calls.h"

enum { SLEEP_US = 10000 };

static int (*volatile sleeper)(useconds_t) = usleep;

KEEP static int by_name(useconds_t time)
{
    return usleep(time);
}

KEEP static int by_pointer(useconds_t time)
{
    return sleeper(time);
}

/* clang makes this one conditional jump at -Os. */
KEEP static int by_condition(useconds_t time)
{
    return time ? usleep(time) : 0;
}

KEEP static int called_by_pointer(useconds_t time)
{
    return usleep(time);
}

KEEP static int second_hop(useconds_t time)
{
    return usleep(time);
}

KEEP static int first_hop(useconds_t time)
{
    return second_hop(time);
}

KEEP static int helper(useconds_t time)
{
    return usleep(time) + 1;
}

KEEP static int into_helper(useconds_t time)
{
    return helper(time);
}

/* Has no unwind entry, so it cannot be measured. */
int in_assembly(useconds_t time);
__asm__(".text\nin_assembly: jmp usleep@PLT");

KEEP static int into_assembly(useconds_t time)
{
    return in_assembly(time);
}

KEEP static int pong(int left);

/* A million tail calls, which must not pile up when pong is left out. */
KEEP static int ping(int left)
{
    return left ? pong(left - 1) : (int)sink;
}

KEEP static int pong(int left)
{
    return ping(left);
}

/* Its caller is the C library. */
KEEP static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

KEEP static void afterwards(void)
{
    usleep(SLEEP_US);
    NO_TAIL_CALL();
}

KEEP static void calls_pointer(int (*function)(useconds_t))
{
    function(SLEEP_US);
    NO_TAIL_CALL();
}

KEEP static void calls_helper_by_pointer(int (*function)(useconds_t))
{
    function(SLEEP_US);
    NO_TAIL_CALL();
}

int main(void)
{
    char words[][2] = {"b", "a"};
    sink = by_name(SLEEP_US) + by_pointer(SLEEP_US) + by_condition(SLEEP_US) + first_hop(SLEEP_US) +
           into_assembly(SLEEP_US) + ping(1000000);
    calls_pointer(called_by_pointer);
    calls_helper_by_pointer(into_helper);
    qsort(words, 2, sizeof *words, compare);
    afterwards();
    return 0;
}

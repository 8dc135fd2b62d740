"""The table of functions takes plain calls in runs, and must be what it is when they come one by one."""
import pytest
from support import report

PROGRAM = r"""
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
static __thread jmp_buf landing;
static long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
static void fall(int depth) { fib(5); depth ? fall(depth - 1) : longjmp(landing, 1); }
static void *work(void *unused)
{
    for (int round = 0; round < 200; round++) {
        free(malloc(fib(round % 14)));
        if (!setjmp(landing))
            fall(round % 9);
    }
    return unused;
}
static void quit(void) { fib(9); exit(0); }
int main(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    quit();
}
"""


@pytest.mark.parametrize("flags", [[], ["-finstrument-functions"]])
def test_a_window_around_everything_changes_no_figure(work, flags):
    source = work.path / "runs.c"
    source.write_text(PROGRAM)
    recording = work.record([work.build(source, *flags)], record="calls,heap")
    in_runs, singly = report("calls", recording), report("calls", recording, "--to", "1000m")
    assert in_runs["rows"] == singly["rows"] and in_runs["totals"] == singly["totals"]
    aborted = {row["function"]: row["aborted"] for row in in_runs["rows"]}
    assert aborted["fall"] == 3 * sum(number % 9 + 1 for number in range(200))

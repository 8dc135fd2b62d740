/* children HOW COUNT: runs that many short processes, one after the other. Only the first calls rare(). */
#include <libtrace/api.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;

/* Code that never runs, for 4,000 counters. */
// clang-format off
#define TEST if (sink == __COUNTER__) sink++;
#define TEN(x) x x x x x x x x x x
void large(void) { TEN(TEN(TEN(TEST))) TEN(TEN(TEN(TEST))) }
// clang-format on

static void rare(void)
{
    sink++;
}
static void each(void)
{
    sink++;
}
static void unwanted(void)
{
    sink++;
}

static void child(const char *how, int number)
{
    if (strcmp(how, "reset") == 0) {
        unwanted();
        execl("/nonexistent", "nothing", NULL);
        unwanted();
        libtrace_reset();
    }
    if (number == 0)
        rare();
    if (strcmp(how, "exec") == 0) {
        execl("/nonexistent", "nothing", NULL);
        execl("/proc/self/exe", "children", NULL);
    }
    each();
    if (strcmp(how, "reset") == 0) {
        libtrace_stop();
        unwanted();
    }
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    _exit(0);
}

int main(int count, char **arguments)
{
    if (count < 3)
        child("fork", 1);
    const char *how = arguments[1];
    for (int line = 0; line == 0 || (strcmp(how, "serve") == 0 && puts("done") >= 0 && !fflush(stdout) &&
                                     getchar() == '\n');
         line++) {
        for (int i = 0; i < atoi(arguments[2]); i++) {
            if (fork() == 0)
                child(how, line + i);
            if (strcmp(how, "together") != 0)
                wait(NULL);
        }
    }
    while (wait(NULL) > 0)
        continue;
    return count > 3 && !libtrace_snapshot(arguments[3]);
}

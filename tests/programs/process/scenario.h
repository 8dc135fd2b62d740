/* A program of scenarios, of which its first argument names one. Tests count what `work` allocates. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define SCENARIO(name) \
    {                  \
#name, name    \
    }

struct scenario {
    const char *name;
    void (*run)(void);
};

static char own_path[4096];

static inline _Noreturn void fail(int line, const char *condition)
{
    dprintf(STDERR_FILENO, "line %d: %s (errno %d)\n", line, condition, errno);
    _exit(1);
}

/* Sizes vary, so that the records do not compress to nothing. */
static __attribute__((noinline)) void work(int count)
{
    unsigned state = (unsigned)count;
    for (int i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        void *volatile block = malloc(1 + (state >> 23));
        free(block);
    }
}

static inline int status_of(pid_t child)
{
    int status;
    CHECK(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) == child);
    return status;
}

/* No hook can see this one. */
static inline long raw_call(long number, long first, long second, long third)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
    return number;
}

/* Every such program also knows "work", which makes 1000 allocations. */
static inline int run_scenario(int argc, char **argv, const struct scenario *scenarios)
{
    CHECK(argc > 1 && realpath(argv[0], own_path));
    if (strcmp(argv[1], "work") == 0) {
        work(1000);
        return 0;
    }
    for (; scenarios->name; scenarios++) {
        if (strcmp(argv[1], scenarios->name) == 0) {
            scenarios->run();
            return 0;
        }
    }
    fail(__LINE__, "a known scenario");
}

#endif

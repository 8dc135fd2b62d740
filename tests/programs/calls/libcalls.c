/* Calls into the C library in every way that there is. Built with -fno-builtin.
 * With an argument it makes many calls, and is killed. */
#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "calls/calls.h"

static size_t (*volatile measure)(const char *);
static jmp_buf landing;
static int compared;

KEEP static int compare(const void *left, const void *right)
{
    compared++;
    return -strcmp(*(char *const *)right, *(char *const *)left);
}

/* qsort once, and strcmp once for each comparison. */
KEEP static void sorts(void)
{
    char *words[] = {"5", "3", "9", "1", "7"};
    qsort(words, 5, sizeof *words, compare);
    REQUIRE(words[0][0] == '1' && words[4][0] == '9');
}

/* strlen, an indirect function, 1000 times by name and 100 through a pointer. memcpy and memmove are one
 * function in glibc. */
KEEP static void copies(void)
{
    char from[8] = "text", to[8];
    measure = strlen;
    for (int i = 0; i < 1000; i++)
        sink += (long)strlen(from);
    for (int i = 0; i < 100; i++)
        sink += (long)measure(from);
    sink += (long)memcpy(to, from, sizeof to) + (long)memmove(to, from, sizeof to);
}

/* The recorder stands in for both, and turns this pointer to its own function. */
KEEP static void calls_hooks(void)
{
    static int (*volatile lock)(pthread_mutex_t *) = pthread_mutex_lock;
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    REQUIRE(lock(&mutex) == 0);
    free(malloc(100));
}

/* Arguments and results in vector registers, on the stack, in x87 and in two registers. */
KEEP static void passes_values(void)
{
    lldiv_t parts = lldiv(47, 5);
    printf("%g %Lg %lld %lld %d %d %d %d %g\n", pow(2, 0.5), strtold("2.5", NULL), parts.quot, parts.rem, 1,
           2, 3, 4, 0.25);
    NO_TAIL_CALL();
}

KEEP static void jumps(void)
{
    longjmp(landing, 1);
}

/* Ten times each. */
KEEP static void returns_twice(void)
{
    for (volatile int i = 0; i < 10; i++) {
        if (!setjmp(landing))
            jumps();
        pid_t child = vfork();
        if (child == 0)
            _exit(0);
        REQUIRE(waitpid(child, NULL, 0) == child);
    }
}

KEEP static void far_below(void)
{
    sink++;
}

KEEP static void has_large_frame(size_t size)
{
    volatile char *bytes = alloca(size);
    bytes[0] = 0;
    far_below();
    NO_TAIL_CALL();
}

/* A call is entered just below where longjmp was left, as that of a resumed coroutine would be. */
KEEP static void leaves_longjmp_deep(void)
{
    volatile char bytes[8192];
    bytes[0] = 0;
    if (!setjmp(landing))
        siglongjmp(landing, bytes[0]);
}

/* Both go by their return address. */
KEEP static void looks_at_its_caller(void)
{
    void *frames[8];
    Dl_info caller, own;
    REQUIRE(dlsym(RTLD_NEXT, "getppid"));
    REQUIRE(backtrace(frames, 8) > 2 && dladdr(frames[0], &caller) && dladdr((void *)jumps, &own));
    printf("%td\n", (char *)frames[0] - (char *)caller.dli_fbase);
    REQUIRE(caller.dli_fbase == own.dli_fbase);
}

/* The second case falls out of a library call into a label that the table leads to. getuid is called 20
 * times. */
KEEP static void falls_into_label(int index)
{
    static void *const labels[] = {&&first, &&second};
    goto *labels[index];
first:
    getuid();
second:
    sink++;
}

KEEP static void *is_cancelled(void *descriptor)
{
    char byte;
    sink = read(*(int *)descriptor, &byte, 1);
    return NULL;
}

KEEP static void cancels(void)
{
    int ends[2];
    pthread_t thread;
    void *result;
    REQUIRE(pipe(ends) == 0 && pthread_create(&thread, NULL, is_cancelled, ends) == 0);
    REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

/* getgid 3 times in the parent and 5 in the child. */
KEEP static void forks(void)
{
    sink += getgid();
    pid_t child = fork();
    for (int i = 0; i < (child ? 2 : 5); i++)
        sink += getgid();
    if (child == 0)
        _Exit(0);
    REQUIRE(waitpid(child, NULL, 0) == child);
}

/* 3,000,000 calls in an order that cannot be compressed. */
KEEP static void churns(void)
{
    for (int i = 0; i < 1500000; i++)
        sink += rand() & 256 ? abs(i) : labs(i);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        churns();
        raise(SIGKILL);
    }
    sorts();
    copies();
    calls_hooks();
    passes_values();
    returns_twice();
    leaves_longjmp_deep();
    has_large_frame(9000);
    looks_at_its_caller();
    for (int i = 0; i < 50; i++)
        falls_into_label(i >= 20);
    cancels();
    printf("%d\n", compared);
    fflush(stdout);
    forks();
    exit(argv[0] == NULL);
}

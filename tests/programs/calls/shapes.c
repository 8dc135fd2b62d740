/* Calls whose stack pointers are not simply one below the other: inlined, with large or growing frames, deep,
 * in a forked child, and after a thread's end. Also allocations to charge to functions. */
#include <alloca.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls/calls.h"

enum { DEPTH = 20000 };

static void *volatile kept;

static KEEP void leaf(void)
{
    sink++;
}

static inline __attribute__((always_inline)) void inlined(void)
{
    leaf();
    NO_TAIL_CALL();
}

static KEEP void large(int depth)
{
    volatile char room[20000];
    room[0] = 1;
    if (depth > 1)
        large(depth - 1);
    inlined();
    sink += room[0];
}

static KEEP void growing(size_t size)
{
    volatile char *room = alloca(size);
    room[0] = 1;
    inlined();
    sink += room[0];
}

static KEEP void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    leaf();
    NO_TAIL_CALL();
}

static KEEP void allocates(void)
{
    for (int index = 0; index < 10; index++) {
        kept = malloc(100);
        free(kept);
    }
    NO_TAIL_CALL();
}

static KEEP void in_child(void)
{
    sink++;
}

static KEEP pid_t forks(void)
{
    pid_t child = fork();
    if (child == 0)
        in_child();
    return child;
}

static KEEP void leaves_by_exec(void)
{
    execl("/bin/true", "true", NULL);
    _exit(1);
}

static KEEP void vforks(void)
{
    pid_t child = vfork();
    if (child == 0)
        leaves_by_exec(); /* NOLINT(clang-analyzer-unix.Vfork): as shells and Python do */
    REQUIRE(waitpid(child, NULL, 0) == child);
}

static KEEP void destructor(void *value)
{
    sink += value != NULL;
}

static KEEP void *thread_main(void *key)
{
    REQUIRE(pthread_setspecific(*(pthread_key_t *)key, key) == 0);
    return NULL;
}

int main(void)
{
    large(3);
    growing(16);
    growing(100000);
    descend(DEPTH);
    allocates();
    vforks();
    pthread_key_t key;
    pthread_t thread;
    REQUIRE(pthread_key_create(&key, destructor) == 0 &&
            pthread_create(&thread, NULL, thread_main, &key) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
    pid_t child = forks();
    REQUIRE(child == 0 || waitpid(child, NULL, 0) == child);
    return 0;
}

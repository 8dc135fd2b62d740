/* Ways to lose and to hold blocks: the first argument names one. With a second, it says "ready" and waits for
 * the end of its input before it exits. */
#include <libtrace/api.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../../acceptance/leaks/scrub.h"

struct request {
    struct request *next;
    char *body;
};

static struct {
    long generation;
    struct {
        long count;
        struct request **buckets;
    } shards[2];
} server;

static void *volatile kept;

static void close_request(struct request *request)
{
    free(request->body);
    free(request); /* freed here */
}

static void serve(int requests)
{
    struct request **buckets = server.shards[1].buckets = calloc(16, sizeof(void *)); /* table */
    for (int i = 0; i < requests; i++) {
        struct request *request = calloc(1, 48); /* request */
        request->body = calloc(1, 160);          /* body */
        if (i % 10 < 3) {
            request->next = buckets[i % 16];
            buckets[i % 16] = request;
        } else if (i % 10 > 3) {
            close_request(request);
        }
    }
}

static void plain(void)
{
    serve(100);
}

static void more(void)
{
    serve(200);
}

static void many(void)
{
    serve(100000);
}

static void nothing(void)
{
    kept = calloc(1, 32);
}

/* Pointers that cannot be compressed. */
static void dense(void)
{
    enum { COUNT = 300000 };
    void **table = kept = calloc(COUNT, sizeof *table);
    for (size_t i = 0; i < COUNT; i++)
        table[i] = table + random() % COUNT;
}

static void cycle(void)
{
    void **first = calloc(1, 32);             /* first of cycle */
    void **second = first[0] = calloc(1, 32); /* second of cycle */
    second[0] = first;
}

/* The first item shares its address with the arena, so it counts as held. */
static void pool(void)
{
    static char fixed[256];
    char *arena = kept = calloc(10, 64); /* arena */
    for (size_t i = 0; i < 10; i++) {
        libtrace_pool_allocated(arena + 64 * i, 64); /* item */
        *(void **)(arena + 64 * i) = calloc(1, 32);  /* of item */
    }
    libtrace_pool_allocated(fixed + 64, 64); /* static item */
    ((void **)arena)[1] = arena + 128;
    ((void **)arena)[2] = fixed + 64;
}

static void *map_page(int flags, int advice)
{
    void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    page[1] = calloc(1, 32); /* in odd place */
    madvise(page, 4096, advice);
    return page;
}

static void *finish_with_result(void *unused)
{
    (void)unused;
    return calloc(1, 32); /* result */
}

/* Nothing here is lost. */
static void odd_places(void)
{
    static uintptr_t tagged;
    static pthread_t unjoined;
    map_page(MAP_SHARED, MADV_NORMAL);
    map_page(MAP_PRIVATE, MADV_DONTFORK);
    map_page(MAP_PRIVATE, MADV_WIPEONFORK);
    mprotect(map_page(MAP_PRIVATE, MADV_NORMAL), 4096, PROT_NONE);
    tagged = (uintptr_t)calloc(1, 32) | UINT64_C(0xfffa) << 48; /* tagged */
    *(void **)sbrk(4096) = calloc(1, 32);                       /* in break */
    void **roomy = kept = calloc(1, 9);
    if (tagged && malloc_usable_size(roomy) >= 24)
        roomy[2] = calloc(1, 32); /* in slack */
    pthread_create(&unjoined, NULL, finish_with_result, NULL);
    for (clockid_t clock; pthread_getcpuclockid(unjoined, &clock) == 0;)
        usleep(1000);
}

static void exit_at_once(void)
{
    exit(0);
}

static void exit_on(stack_t stack)
{
    static ucontext_t outer, inner;
    char *volatile local = calloc(1, 32); /* on main stack */
    getcontext(&inner);
    inner.uc_stack = stack;
    makecontext(&inner, exit_at_once, 0);
    swapcontext(&outer, &inner);
    free(local);
}

static void coroutine(void)
{
    static char stack[64 << 10];
    exit_on((stack_t){.ss_sp = stack, .ss_size = sizeof stack});
}

static void coroutine_in_frame(void)
{
    char stack[64 << 10] = {0};
    exit_on((stack_t){.ss_sp = stack, .ss_size = sizeof stack});
}

/* Its freed blocks, and its parent's, still point to what it loses. */
static void forked(void)
{
    void **old = calloc(1, 800), **holder = kept = calloc(1, 32);
    int status = 1;
    if (fork() != 0)
        _exit(wait(&status) < 0 || status);
    old[50] = calloc(1, 64); /* lost in child */
    free(old);
    holder[0] = calloc(1, 64); /* held in child */
}

static void *move_for_ever(void *volatile *slot)
{
    for (size_t size = 0;; size = (size + 4096) % (256 << 10))
        *slot = realloc(*slot, 16 + size);
}

static void *wait_for_ever(void *unused)
{
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
    _exit(3);
    return unused;
}

/* Nothing here is lost. */
static void busy_threads(void)
{
    static void *volatile slots[2];
    pthread_t thread;
    for (size_t i = 0; i < 2; i++) {
        slots[i] = calloc(1, 16);
        *(void **)slots[i] = calloc(1, 32); /* behind realloc */
        pthread_create(&thread, NULL, (void *(*)(void *))move_for_ever, (void *)&slots[i]);
    }
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    usleep(10000);
}

static void forbid(int number)
{
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, program});
}

static void no_clone(void)
{
    forbid(SYS_clone);
    plain();
}

static void no_clone_with_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    no_clone();
}

static void killed_child(void)
{
    if (fork() == 0)
        raise(SIGKILL);
    wait(NULL);
}

static void undumpable(void)
{
    if (getuid() == 0)
        CHECK(setuid(65534) == 0);
    prctl(PR_SET_DUMPABLE, 0);
    plain();
}

int main(int count, char **arguments)
{
#define CASE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(plain),        CASE(more),
                 CASE(many),         CASE(nothing),
                 CASE(dense),        CASE(cycle),
                 CASE(pool),         CASE(odd_places),
                 CASE(coroutine),    CASE(coroutine_in_frame),
                 CASE(forked),       CASE(busy_threads),
                 CASE(no_clone),     CASE(no_clone_with_thread),
                 CASE(killed_child), CASE(undumpable)};
    for (size_t i = 0; count > 1 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(arguments[1], cases[i].name) == 0)
            cases[i].run();
    scrub();
    if (count > 2)
        wait_for_scan();
    return waitpid(-1, NULL, __WALL | WNOHANG) == -1 ? 0 : 4;
}

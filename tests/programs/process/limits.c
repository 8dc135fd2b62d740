/* Limits and confinement that last into a child or a new image, and launches that go wrong. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "scenario.h"

enum { NOT_SUPPORTED = 77, SET_MDWE = 65, REFUSE_EXEC_GAIN = 1, THREADS = 4 };

static void set_limit(int resource, rlim_t soft, rlim_t hard)
{
    CHECK(setrlimit(resource, &(struct rlimit){soft, hard}) == 0);
}

static void work_in_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        work(1000);
        _exit(0);
    }
    CHECK(status_of(child) == 0);
}

static void become(const char *scenario)
{
    execl(own_path, own_path, scenario, NULL);
    CHECK(!"exec");
}

static void open_all(void)
{
    work(1000);
    int descriptor, count = 0;
    for (; (descriptor = open("/dev/null", O_RDONLY)) >= 0; count++)
        CHECK(descriptor == count + 3);
    printf("%d descriptors\n", count);
}

static void raise_descriptor_limit(void)
{
    set_limit(RLIMIT_NOFILE, 900, 1000);
    open_all();
}

static void raised_descriptor_limit(void)
{
    set_limit(RLIMIT_NOFILE, 100, 1000);
    become("raise_descriptor_limit");
}

static void exec_with_few_descriptors(void)
{
    set_limit(RLIMIT_NOFILE, 32, 32);
    become("open_all");
}

static void few_descriptors_after_raw_close(void)
{
    raw_call(SYS_close_range, 3, ~0U, 0);
    set_limit(RLIMIT_NOFILE, 32, 32);
    work(100000);
    open_all();
}

static void tight_address_space(void)
{
    long pages;
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(statm && fscanf(statm, "%ld", &pages) == 1);
    set_limit(RLIMIT_AS, pages * 4096 + (2 << 20), RLIM_INFINITY);
    work(1000000);
    CHECK(malloc(1700 << 10));
}

static void *work_after(void *barrier)
{
    pthread_barrier_wait(barrier);
    work(50000);
    return NULL;
}

static void full_address_space(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_t barrier;
    mallopt(M_ARENA_MAX, 1);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work_after, &barrier) == 0);
    set_limit(RLIMIT_AS, 1 << 30, 1 << 30);
    for (size_t size = 1 << 28; size >= 4096; size /= 2)
        while (mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
            continue;
    work_after(&barrier);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    work_in_child();
}

static void no_new_files(void)
{
    struct landlock_ruleset_attr rules = {.handled_access_fs = LANDLOCK_ACCESS_FS_MAKE_REG};
    long ruleset = syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0);
    if (ruleset < 0)
        exit(NOT_SUPPORTED);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          syscall(SYS_landlock_restrict_self, ruleset, 0) == 0);
    work_in_child();
    become("work");
}

static void no_new_code(void)
{
    if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) != 0)
        exit(NOT_SUPPORTED);
    work_in_child();
    become("work");
}

static void *work_briefly(void *unused)
{
    work(1);
    return unused;
}

static void threads_without_tgkill_or_writes(void)
{
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_tgkill, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pwrite64, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, program}) == 0);
    for (int i = 0; i < 3000; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, work_briefly, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
}

static void idle(void)
{
    pause();
}

static void killed_at_launch(void)
{
    for (int i = 0; i < 10; i++) {
        pid_t child;
        CHECK(posix_spawn(&child, own_path, NULL, NULL, (char *[]){own_path, "idle", NULL}, environ) == 0);
        kill(child, SIGKILL);
        status_of(child);
    }
    work(1000);
}

static void bad_addresses(void)
{
    char *arguments[] = {"true", NULL};
    void *volatile nowhere = (void *)8;
    CHECK(execve(nowhere, arguments, environ) == -1 && errno == EFAULT);
    CHECK(execve(own_path, arguments, nowhere) == -1 && errno == EFAULT);
    work(1000);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(open_all),
                                                SCENARIO(raise_descriptor_limit),
                                                SCENARIO(raised_descriptor_limit),
                                                SCENARIO(exec_with_few_descriptors),
                                                SCENARIO(few_descriptors_after_raw_close),
                                                SCENARIO(tight_address_space),
                                                SCENARIO(full_address_space),
                                                SCENARIO(no_new_files),
                                                SCENARIO(no_new_code),
                                                SCENARIO(threads_without_tgkill_or_writes),
                                                SCENARIO(idle),
                                                SCENARIO(killed_at_launch),
                                                SCENARIO(bad_addresses),
                                                {0}};
    return run_scenario(argc, argv, scenarios);
}

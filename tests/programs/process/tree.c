#include "process/scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <wordexp.h>

static char *worker[] = {own_path, "work", NULL};

static void finish_fork(long child)
{
    work(1000);
    if (child == 0)
        _exit(0);
    CHECK(status_of((pid_t)child) == 0);
}

static int work_when_cloned(void *unused)
{
    work(1000);
    return unused != NULL;
}

static void every_fork(void)
{
    static char stack[64 << 10] __attribute__((aligned(16)));
    finish_fork(fork());
    finish_fork(_Fork());
    finish_fork(syscall(SYS_fork));
    finish_fork(raw_call(SYS_fork, 0, 0, 0));
    finish_fork(clone(work_when_cloned, stack + sizeof stack, SIGCHLD, NULL));
    finish_fork(clone(work_when_cloned, stack + sizeof stack, CLONE_FILES | SIGCHLD, NULL));
}

static void every_spawn(void)
{
    static char command[sizeof own_path + 16];
    char *nothing[] = {NULL};
    pid_t child;
    CHECK(chdir("/") == 0 && clearenv() == 0);
    CHECK(posix_spawn(&child, own_path, NULL, NULL, worker, nothing) == 0 && status_of(child) == 0);
    CHECK(posix_spawnp(&child, own_path, NULL, NULL, worker, NULL) == 0 && status_of(child) == 0);
    CHECK(posix_spawn(&child, "/no/such/program", NULL, NULL, worker, nothing) == ENOENT);
    snprintf(command, sizeof command, "%s work", own_path);
    CHECK(system(command) == 0);
    FILE *stream = popen(command, "r");
    CHECK(stream && pclose(stream) == 0);
    wordexp_t words;
    snprintf(command, sizeof command, "$(%s work)", own_path);
    CHECK(wordexp(command, &words, 0) == 0);
    CHECK(environ == NULL);
    syscall(SYS_execve, own_path, worker, NULL);
    CHECK(!"the exec failed");
}

/* From glibc 2.39 on. Before that the program must not find them. */
extern __typeof__(posix_spawn) pidfd_spawn __attribute__((weak)), pidfd_spawnp __attribute__((weak));

static void spawn_by_pidfd(void)
{
    __typeof__(posix_spawn) *const ways[] = {pidfd_spawn, pidfd_spawnp, dlsym(RTLD_DEFAULT, "pidfd_spawn")};
    char *nothing[] = {NULL};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        int child;
        siginfo_t ending;
        puts(ways[i] ? "found" : "absent");
        CHECK((ways[i] ? ways[i] : posix_spawn)(&child, own_path, NULL, NULL, worker, nothing) == 0);
        CHECK(waitid(ways[i] ? P_PIDFD : P_PID, child, &ending, WEXITED) == 0 && ending.si_status == 0);
    }
}

static void *run_long_command(void *unused)
{
    CHECK(system("kill -USR1 $PPID; exec sleep 100") == 0);
    return unused;
}

static void system_as_specified(void)
{
    printf("%d %x %x\n", system(NULL), system("exit 3"), system("kill -INT $$"));
    printf("%x\n", system("kill -INT $PPID; kill -QUIT $PPID"));
    printf("%x\n", system("-no-such-command"));
    sigset_t started;
    sigemptyset(&started);
    sigaddset(&started, SIGUSR1);
    sigprocmask(SIG_BLOCK, &started, NULL);
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, run_long_command, NULL) == 0 &&
          sigwaitinfo(&started, NULL) == SIGUSR1);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    CHECK(wait(NULL) == -1 && signal(SIGINT, SIG_DFL) != SIG_IGN);
}

static void raw_exec(void)
{
    long child = raw_call(SYS_fork, 0, 0, 0);
    if (child == 0)
        _exit((int)raw_call(SYS_execve, (long)own_path, (long)worker, (long)environ));
    CHECK(status_of((pid_t)child) == 0);
    work(1000);
}

static void daemon_call(void)
{
    work(1000);
    CHECK(daemon(0, 1) == 0);
    work(1000);
}

static void work_at_exit(void)
{
    work(1000);
}

static void quick_exit_call(void)
{
    at_quick_exit(work_at_exit);
    quick_exit(0);
}

static void killed_children(void)
{
    pid_t child = fork();
    if (child == 0) {
        work(1000);
        raise(SIGTERM);
    }
    CHECK(WIFSIGNALED(status_of(child)));
    for (int i = 0; i < 100; i++) {
        if ((child = fork()) == 0)
            pause();
        usleep(3 * i);
        CHECK(kill(child, SIGKILL) == 0 && WIFSIGNALED(status_of(child)));
    }
}

static volatile sig_atomic_t forks, is_child;

static void fork_now(int signal)
{
    (void)signal;
    if (forks >= 100 || is_child)
        return;
    pid_t child = _Fork();
    is_child = child == 0;
    CHECK(is_child || status_of(child) == 0);
    forks++;
    CHECK(is_child || ualarm(200, 0) == 0);
}

/* Each `path` gives another stack. */
static void work_along(int path, int depth)
{
    if (depth == 0)
        work(10);
    else if (path & 1) /* NOLINT(bugprone-branch-clone): the two calls return to different places. */
        work_along(path >> 1, depth - 1);
    else
        work_along(path >> 1, depth - 1);
}

/* The child comes back from the handler into whatever hook the parent was in. */
static void work_between_forks(int depth)
{
    signal(SIGALRM, fork_now);
    ualarm(200, 0);
    int rounds = 0;
    for (; forks < 100 && !is_child; rounds++)
        work_along(rounds, depth);
    if (is_child) {
        work(10);
        _exit(0);
    }
    printf("%d %d\n", getpid(), rounds * 10);
}

static void fork_in_handler(void)
{
    work_between_forks(0);
}

static void fork_in_walk(void)
{
    work_between_forks(16);
}

static void fork_chain(void)
{
    for (int i = 0; i < 50; i++) {
        work(100);
        pid_t child = fork();
        if (child != 0)
            _exit(status_of(child) != 0);
    }
}

static void vfork_closing_everything(void)
{
    for (int i = 0; i < 3; i++) {
        work(20000);
        /* NOLINTBEGIN(clang-analyzer-unix.Vfork): Python and Java do just this. */
        pid_t child = vfork();
        if (child == 0) {
            closefrom(3);
            for (int descriptor = 3; descriptor < 5000; descriptor++)
                dup2(STDIN_FILENO, descriptor);
            close_range(1000, 1023, 0); /* Under a limit of 1024 the next program would have none left. */
            execv(own_path, worker);
            _exit(1);
        }
        /* NOLINTEND(clang-analyzer-unix.Vfork) */
        CHECK(status_of(child) == 0);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(every_fork),
                                                SCENARIO(every_spawn),
                                                SCENARIO(spawn_by_pidfd),
                                                SCENARIO(system_as_specified),
                                                SCENARIO(raw_exec),
                                                SCENARIO(daemon_call),
                                                SCENARIO(quick_exit_call),
                                                SCENARIO(killed_children),
                                                SCENARIO(fork_in_handler),
                                                SCENARIO(fork_in_walk),
                                                SCENARIO(fork_chain),
                                                SCENARIO(vfork_closing_everything),
                                                {0}};
    return run_scenario(argc, argv, scenarios);
}

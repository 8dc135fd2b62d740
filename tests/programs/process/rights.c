/* The process takes things away from itself, and so from the recorder. */
#include "process/scenario.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { MANY = 100000, ENDLESS = 6000000, NOBODY = 65534, DESCRIPTORS = 5000 };

static void limit(int resource, rlim_t value)
{
    CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

static void *work_in_thread(void *unused)
{
    work(1000);
    return unused;
}

/* MANY + 2000 allocations. */
static void work_in_thread_and_child(void)
{
    pthread_t thread;
    work(MANY);
    CHECK(pthread_create(&thread, NULL, work_in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    pid_t child = fork();
    if (child == 0) {
        work(1000);
        _exit(0);
    }
    CHECK(status_of(child) == 0);
}

static void exec_worker(void)
{
    execl(own_path, own_path, "work", NULL);
    CHECK(!"the exec failed");
}

static void descriptor_numbers(void)
{
    int seen = 0, last = 0;
    work(MANY);
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        seen += fcntl(descriptor, F_GETFD) != -1 || fstat(descriptor, &(struct stat){0}) == 0;
    DIR *listing = opendir("/proc/self/fd");
    CHECK(listing);
    while (readdir(listing))
        seen++;
    closedir(listing);
    limit(RLIMIT_NOFILE, 64);
    pid_t child = fork();
    for (int descriptor; (descriptor = open("/dev/null", O_RDONLY)) >= 0;)
        last = descriptor;
    work(1000);
    CHECK(child == 0 || status_of(child) == 0);
    printf("%d open, the last is %d\n", seen, last);
}

static void overwrite_descriptors(long (*put)(int from, int to))
{
    struct stat status;
    int file = open("victim", O_RDWR | O_CREAT | O_TRUNC, 0600);
    work(MANY);
    for (int descriptor = file + 1; descriptor < DESCRIPTORS && put(file, descriptor) == descriptor;
         descriptor++)
        work(1);
    work(MANY);
    CHECK(fstat(file, &status) == 0 && status.st_size == 0);
}

static long put_by_name(int from, int to)
{
    return dup2(from, to);
}

static long put_unseen(int from, int to)
{
    return raw_call(SYS_dup2, from, to, 0);
}

static void overwrite(void)
{
    overwrite_descriptors(put_by_name);
}

static void overwrite_unseen(void)
{
    overwrite_descriptors(put_unseen);
}

static void drop_user(void)
{
    const char *directory = getenv("LIBTRACE_DIR");
    if (getuid() == 0)
        CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    else if (directory)
        CHECK(chmod(directory, 0) == 0);
}

static void other_user(void)
{
    drop_user();
    closefrom(3);
    for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++)
        close(descriptor);
    work_in_thread_and_child();
    CHECK(system("true") == 0);
    exec_worker();
}

static void other_user_with_descriptor_lost(void)
{
    drop_user();
    for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++)
        raw_call(SYS_close, descriptor, 0, 0);
    work(MANY);
}

/* Where the system allows none, this is the same work without them. */
static void namespaces(void)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID) == 0)
        CHECK(chroot(".") == 0);
    pid_t child = fork();
    if (child == 0) {
        work_in_thread_and_child();
        _exit(0);
    }
    CHECK(status_of(child) == 0);
}

static void no_file_size(void)
{
    limit(RLIMIT_FSIZE, 0);
    work_in_thread_and_child();
}

static void no_file_size_for_long(void)
{
    limit(RLIMIT_FSIZE, 0);
    work(ENDLESS);
}

static void no_address_space(void)
{
    work(1000);
    limit(RLIMIT_AS, 1 << 20);
    work(MANY);
}

static void deleted(void)
{
    glob_t files;
    if (glob("recording-*/*", 0, NULL, &files) == 0)
        CHECK(unlink(files.gl_pathv[0]) == 0);
    work(MANY);
}

/* The listed calls get `listed`, and all others `others`. */
static void filter(const int *calls, unsigned listed, unsigned others, int by_prctl)
{
    struct sock_filter steps[64] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short count = 1;
    for (; *calls >= 0; calls++) {
        steps[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *calls, 0, 1);
        steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    }
    steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    struct sock_fprog program = {count, steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == -1 && errno == EFAULT);
    CHECK(by_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0
                   : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0);
}

static void allow_little(void)
{
    static const int calls[] = {SYS_write, SYS_exit_group, SYS_brk, SYS_fork, SYS_wait4, -1};
    work(1000);
    filter(calls, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS, 1);
}

static void narrow_filter(void)
{
    allow_little();
    work(MANY);
    pid_t child = (pid_t)syscall(SYS_fork);
    work(1000);
    CHECK(child == 0 || status_of(child) == 0);
}

static void narrow_filter_for_long(void)
{
    allow_little();
    work(ENDLESS);
}

static void filter_across_exec(void)
{
    static const int calls[] = {SYS_fallocate, SYS_flock,      SYS_tgkill, SYS_prctl,
                                SYS_fchmod,    SYS_readlinkat, -1};
    filter(calls, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW, 0);
    work_in_thread_and_child();
    exec_worker();
}

static void filter_against_writing(void)
{
    static const int calls[] = {SYS_pwrite64, SYS_renameat, -1};
    filter(calls, SECCOMP_RET_TRAP, SECCOMP_RET_ALLOW, 0);
    work_in_thread_and_child();
}

static void strict_mode(void)
{
    work(1000);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0)
        work(1000);
    syscall(SYS_exit, 0);
}

static void repetitive(void)
{
    for (int i = 0; i < MANY; i++)
        work(20);
}

static void signals_untouched(void)
{
    sigset_t all, mask, pending;
    sigfillset(&all);
    sigdelset(&all, SIGUSR2);
    sigprocmask(SIG_SETMASK, &all, NULL);
    work(MANY);
    sigprocmask(SIG_SETMASK, NULL, &mask);
    sigpending(&pending);
    for (int signal = 1; signal < SIGRTMAX; signal++) {
        struct sigaction action = {0};
        sigaction(signal, NULL, &action);
        printf("%d%d%d ", sigismember(&mask, signal), sigismember(&pending, signal),
               action.sa_handler == SIG_DFL);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(descriptor_numbers),
                                                SCENARIO(overwrite),
                                                SCENARIO(overwrite_unseen),
                                                SCENARIO(other_user),
                                                SCENARIO(other_user_with_descriptor_lost),
                                                SCENARIO(namespaces),
                                                SCENARIO(no_file_size),
                                                SCENARIO(no_file_size_for_long),
                                                SCENARIO(no_address_space),
                                                SCENARIO(deleted),
                                                SCENARIO(narrow_filter),
                                                SCENARIO(narrow_filter_for_long),
                                                SCENARIO(filter_across_exec),
                                                SCENARIO(filter_against_writing),
                                                SCENARIO(strict_mode),
                                                SCENARIO(signals_untouched),
                                                SCENARIO(repetitive),
                                                SCENARIO(work_in_thread_and_child),
                                                {0}};
    return run_scenario(argc, argv, scenarios);
}

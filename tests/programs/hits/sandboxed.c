/* Takes a right away from itself halfway, and then runs code that is still cold. */
#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hits/cold_code.h"

enum { DENY_WRITE_EXECUTE = 65 }; /* PR_SET_MDWE */

/* Kills for this call, if its third argument has any of these bits. */
static void forbid(unsigned call, unsigned bits)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

KEEP static void confined(int count)
{
    sink += 1; /* after */
    if (count > 9)
        sink += 2; /* never */
}

static void require_no_writable_code(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; fgets(line, sizeof line, maps);)
        CHECK(!strstr(line, " rwx"));
}

/* The one that leads to this process's memory, or -1. */
static int find_memory_descriptor(void)
{
    DIR *directory = opendir("/proc/self/fd");
    int found = -1;
    for (struct dirent *entry; (entry = readdir(directory));) {
        char target[256] = "";
        if (readlinkat(dirfd(directory), entry->d_name, target, sizeof target - 1) > 0 &&
            strcmp(basename(target), "mem") == 0)
            found = atoi(entry->d_name);
    }
    closedir(directory);
    return found;
}

/* By an inline system call, which no hook sees. */
static void overwrite(int descriptor, FILE *file)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    long result = SYS_dup2;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)fileno(file)), "S"((long)descriptor)
                     : "rcx", "r11", "memory");
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(int count, char **arguments)
{
    long sum = run_step(0); /* before */
    printf("%ld\n", sum);
    require_no_writable_code();
    FILE *file = tmpfile();
    pthread_t thread;
    if (strcmp(arguments[1], "data") == 0) /* with threads, mprotect is the first choice */
        CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    if (strcmp(arguments[1], "close") == 0)
        CHECK(close(find_memory_descriptor()) == -1);
    else if (strcmp(arguments[1], "overwrite") == 0)
        overwrite(find_memory_descriptor(), file);
    else if (strcmp(arguments[1], "code") == 0)
        forbid(SYS_mprotect, PROT_EXEC);
    else if (strcmp(arguments[1], "sockets") == 0)
        forbid(SYS_socket, ~0U);
    else if (strcmp(arguments[1], "mdwe") == 0)
        prctl(DENY_WRITE_EXECUTE, 1, 0, 0, 0);
    else if (strcmp(arguments[1], "data") == 0) /* no page can be made writable any more */
        CHECK(setrlimit(RLIMIT_DATA, &(struct rlimit){4096, 4096}) == 0);
    confined(count);
    for (int step = 0; step < STEP_COUNT; step++)
        sum += run_step(step);
    struct stat status;
    CHECK(fstat(fileno(file), &status) == 0 && status.st_size == 0);
    CHECK(strcmp(arguments[1], "sockets") != 0 || find_memory_descriptor() < 0);
    printf("%ld\n", sum);
    return 0;
}

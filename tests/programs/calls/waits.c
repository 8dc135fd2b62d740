/* Waits and work, each in a function of its own. Every wait takes 20 ms or more. With an argument, the
 * process may not read its CPU time. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "calls/calls.h"

enum { WAIT_MS = 20, FILE_SIZE = 16 << 20 };

static int silent_socket;
static char contents[FILE_SIZE];

KEEP static void reads_socket(void)
{
    REQUIRE(read(silent_socket, contents, 1) < 0);
}

KEEP static void reads_memory(int file)
{
    REQUIRE(pread(file, contents, FILE_SIZE, 0) == FILE_SIZE);
}

KEEP static void reads_line(FILE *stream)
{
    REQUIRE(!fgets(contents, 80, stream));
}

/* Its name says nothing of waiting. */
KEEP static void waits_deep_inside(FILE *stream)
{
    REQUIRE(getw(stream) == EOF);
}

KEEP static void sleeps(void)
{
    REQUIRE(usleep(WAIT_MS * 1000) == 0);
}

KEEP static void polls(void)
{
    REQUIRE(poll(NULL, 0, WAIT_MS) == 0);
}

KEEP static void awaits_condition(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    struct timespec until;
    pthread_mutex_lock(&mutex);
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += 5 * WAIT_MS * 1000000;
    until = (struct timespec){until.tv_sec + until.tv_nsec / 1000000000, until.tv_nsec % 1000000000};
    REQUIRE(pthread_cond_timedwait(&condition, &mutex, &until) == ETIMEDOUT);
    REQUIRE(pthread_mutex_unlock(&mutex) == 0);
}

/* Between two library calls, and in none. */
KEEP static void makes_own_system_call(void)
{
    long result = SYS_nanosleep;
    const struct timespec time = {0, WAIT_MS * 1000000};
    sink = getpid();
    __asm__ volatile("syscall" : "+a"(result) : "D"(&time), "S"(0) : "rcx", "r11", "memory");
    sink = getpid();
}

static void forbid_cpu_time(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CLOCK_THREAD_CPUTIME_ID, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, rules}) == 0);
}

int main(int argc, char **argv)
{
    (void)argv;
    int ends[2], file = memfd_create("contents", 0);
    const struct timeval limit = {0, 2 * WAIT_MS * 1000};
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(file, contents, FILE_SIZE) == FILE_SIZE);
    REQUIRE(setsockopt(silent_socket = ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    memset(contents, 1, FILE_SIZE);
    FILE *stream = fdopen(silent_socket, "r");
    if (argc > 1)
        forbid_cpu_time();
    reads_socket();
    reads_memory(file);
    reads_line(stream);
    waits_deep_inside(stream);
    sleeps();
    polls();
    awaits_condition();
    makes_own_system_call();
    return 0;
}

/* With a thread behind it, makes an inline system call and then runs code that is still cold. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hits/inline_calls.h"
#include "rewriter/common.h"

enum { PAGE = 4096 };

/* Without openat, /proc is as good as gone. */
static void forbid_writing_code(unsigned answer)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOENT),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, answer),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(inline_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)&filter) == 0);
}

KEEP static void cold(int count)
{
    sink += 1; /* after */
    if (count > 9)
        sink += 2; /* never */
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    volatile char *code = (volatile char *)cold;
    alarm(20); /* before */
    CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    bool writes = strcmp(arguments[1], "mprotect") == 0;
    if (writes)
        CHECK(inline_mprotect((long)code & -PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    else if (strcmp(arguments[1], "getpid") == 0)
        CHECK(inline_getpid() == getpid());
    else
        forbid_writing_code(strcmp(arguments[1], "kill") == 0 ? SECCOMP_RET_KILL_PROCESS
                                                              : SECCOMP_RET_ERRNO | EPERM);
    cold(count);
    if (writes)
        *code = *code;
    puts("done");
    return 0;
}

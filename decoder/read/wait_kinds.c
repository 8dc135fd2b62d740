#include "decoder/read/wait_kinds.h"

#include <fnmatch.h>
#include <glib.h>

/* Globs, since the linker sees __read_chk for read, and pread64 for pread. */
static const struct {
    const char *name, *functions;
} kinds[WAIT_KIND_COUNT] = {
    [WAIT_OTHER] = {"other", ""},
    [WAIT_IO] = {"io",
                 "read readv pread pread64 preadv* write writev pwrite pwrite64 pwritev* recv recvfrom "
                 "recvmsg recvmmsg send sendto sendmsg sendmmsg sendfile* splice copy_file_range connect "
                 "open open64 openat* close fsync fdatasync sync syncfs sync_file_range msync fopen* "
                 "fclose fflush* fread* fwrite* fgets* fgetc* getc getc_unlocked getchar* getline getdelim "
                 "__getdelim __uflow fputs* puts printf fprintf *scanf getaddrinfo gethostbyname* "
                 "mq_*receive mq_*send msgrcv msgsnd __read_chk __pread*_chk __recv*_chk __fread*_chk "
                 "__fgets*_chk __printf_chk __fprintf_chk"},
    [WAIT_POLL] = {"poll", "poll ppoll select pselect epoll_wait epoll_pwait* accept accept4 pause sigwait* "
                           "sigtimedwait sigsuspend __poll_chk __ppoll_chk"},
    [WAIT_SLEEP] = {"sleep", "sleep usleep nanosleep clock_nanosleep thrd_sleep"},
    [WAIT_CONDITION] = {"condition",
                        "pthread_cond_*wait cnd_*wait sem_*wait semop semtimedop "
                        "pthread_barrier_wait _ZNSt18condition_variable4wait* *futex_wait_until*"},
    [WAIT_LOCK] = {"lock", "pthread_mutex_*lock pthread_rwlock_*lock mtx_*lock pthread_once call_once flock "
                           "lockf* flockfile __cxa_guard_acquire"},
    [WAIT_JOIN] = {"join",
                   "pthread_*join* thrd_join _ZNSt6thread4joinEv wait wait3 wait4 waitpid waitid system "
                   "pclose"},
    [WAIT_PROCESSOR] = {"processor", ""},
    [WAIT_RECORDER] = {"recorder", ""},
};

const char *wait_kind_name(enum wait_kind kind)
{
    return kinds[kind].name;
}

const char *lock_mode_name(enum lock_mode mode)
{
    static const char *const names[LOCK_MODE_COUNT] = {
        [LOCK_MUTEX] = "mutex", [LOCK_READ] = "read", [LOCK_WRITE] = "write"};
    return names[mode];
}

enum wait_kind wait_kind_of_function(const char *name)
{
    /* The globs of locks, semaphores and joins would take these in, and they never wait. */
    if (g_str_has_suffix(name, "_unlock") || fnmatch("*_try*", name, 0) == 0)
        return WAIT_OTHER;
    for (enum wait_kind kind = WAIT_OTHER; kind < WAIT_KIND_COUNT; kind++) {
        g_auto(GStrv) globs = g_strsplit(kinds[kind].functions, " ", 0);
        for (char **glob = globs; *glob; glob++)
            if (fnmatch(*glob, name, 0) == 0)
                return kind;
    }
    return WAIT_OTHER;
}

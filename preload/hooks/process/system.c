/* system, written out as POSIX gives it, on our own posix_spawn. It lasts too long to borrow `environ` as
 * popen does: other threads may change that meanwhile. */
#include <errno.h>
#include <gnu/libc-version.h>
#include <paths.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/hooks/table/hook.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"

enum { STATUS_NOT_RUN = 127 };

/* The first of the threads that wait for a shell saves the terminal's signals, and the last restores them. */
static struct {
    pthread_mutex_t lock;
    unsigned waiting_count;
    struct sigaction interrupt, quit;
} state;

/* Gives the signals that the shell is to get back at their defaults. */
static void ignore_terminal_signals(sigset_t *to_reset)
{
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    pthread_mutex_lock(&state.lock);
    if (state.waiting_count++ == 0) {
        sigaction(SIGINT, &ignore, &state.interrupt);
        sigaction(SIGQUIT, &ignore, &state.quit);
    }
    sigemptyset(to_reset);
    if (state.interrupt.sa_handler != SIG_IGN)
        sigaddset(to_reset, SIGINT);
    if (state.quit.sa_handler != SIG_IGN)
        sigaddset(to_reset, SIGQUIT);
    pthread_mutex_unlock(&state.lock);
}

static void restore_terminal_signals(void)
{
    pthread_mutex_lock(&state.lock);
    if (--state.waiting_count == 0) {
        sigaction(SIGINT, &state.interrupt, NULL);
        sigaction(SIGQUIT, &state.quit, NULL);
    }
    pthread_mutex_unlock(&state.lock);
}

static int wait_for(pid_t pid)
{
    int status;
    return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid ? status : -1;
}

static void cancel_shell(void *pid)
{
    kill(*(pid_t *)pid, SIGKILL);
    wait_for(*(pid_t *)pid);
    restore_terminal_signals();
}

static int wait_for_shell(pid_t pid)
{
    volatile int status;
    pthread_cleanup_push(cancel_shell, &pid);
    status = wait_for(pid);
    pthread_cleanup_pop(false);
    return status;
}

/* From glibc 2.38 on, system keeps the shell from taking a command that starts with a dash for an option. */
static bool system_ends_options(void)
{
    char *rest;
    unsigned long major = strtoul(gnu_get_libc_version(), &rest, 10);
    return major > 2 || strtoul(rest + 1, NULL, 10) >= 38;
}

static int start_shell(pid_t *pid, const char *command, const sigset_t *mask, const sigset_t *to_reset)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setsigdefault(&attributes, to_reset);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    char *arguments[] = {"sh", "-c", "--", NULL, NULL};
    arguments[system_ends_options() ? 3 : 2] = (char *)command;
    int error = posix_spawn(pid, _PATH_BSHELL, NULL, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

EXPORT int system(const char *command)
{
    sigset_t child_signal, mask, to_reset;
    ignore_terminal_signals(&to_reset);
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, &mask);
    pid_t pid;
    int error = start_shell(&pid, command ? command : "exit 0", &mask, &to_reset);
    int status = error ? W_EXITCODE(STATUS_NOT_RUN, 0) : wait_for_shell(pid);
    restore_terminal_signals();
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (error)
        errno = error;
    return command ? status : status == 0;
}

static void unlock_in_child(void)
{
    if (!image_is_attaching)
        state.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

const struct observer system_observer = {.forked = unlock_in_child};

/* posix_spawn, and the functions that use it from inside libc, where no hook sees it. */
#include <errno.h>
#include <gnu/libc-version.h>
#include <paths.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include "preload/child_environment.h"
#include "preload/hook.h"
#include "preload/hook_allocation.h"
#include "preload/rebind.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"
#include "recorder/store/process_notes.h"
#include "recorder/store/thread.h"

enum { STATUS_NOT_RUN = 127 };

static struct spawn_state {
    pthread_mutex_t lending, waiting;
    unsigned waiting_count;
    struct sigaction interrupt, quit;
} state;

static void unlock_in_child(void)
{
    state.lending = state.waiting = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

/* 0 if it is not known. Not pidfd_getpid, whose system calls the target's seccomp filter may forbid. */
static uint32_t pid_of_pidfd(int descriptor)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/thread-self/fdinfo/%d", descriptor);
    const char *field = os_read_file(text, text, sizeof text) > 0 ? strstr(text, "\nPid:") : NULL;
    long pid = field ? strtol(field + strlen("\nPid:"), NULL, 10) : 0;
    return pid > 0 ? (uint32_t)pid : 0;
}

enum spawn_result { GIVES_PID, GIVES_PIDFD };

static int spawn(__typeof__(posix_spawn) *next, enum spawn_result kind, int *result, const char *program,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const arguments[], char *const environment[])
{
    struct child_environment child;
    int own_result, *id = result || kind == GIVES_PIDFD ? result : &own_result;
    child_environment_init(&child, program, environment, ORIGIN_SPAWN);
    int error = next(id, program, actions, attributes, arguments, child.entries);
    if (!error) {
        uint32_t pid = kind == GIVES_PID ? (uint32_t)*id : id ? pid_of_pidfd(*id) : 0;
        process_note_launch(child.launch, ORIGIN_SPAWN, pid, program);
    }
    child_environment_deinit(&child);
    thread_renew_time();
    return error;
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const arguments[],
                       char *const environment[])
{
    return spawn(NEXT(posix_spawn), GIVES_PID, pid, path, actions, attributes, arguments, environment);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const arguments[],
                        char *const environment[])
{
    return spawn(NEXT(posix_spawnp), GIVES_PID, pid, file, actions, attributes, arguments, environment);
}

/* These two came with glibc 2.39, and give a descriptor in place of the pid. Programs test for them, so they
 * are rebound where they exist, and not exported. */
static __typeof__(posix_spawn) *next_pidfd_spawn, *next_pidfd_spawnp;

static int hook_pidfd_spawn(int *descriptor, const char *path, const posix_spawn_file_actions_t *actions,
                            const posix_spawnattr_t *attributes, char *const arguments[],
                            char *const environment[])
{
    return spawn(next_pidfd_spawn, GIVES_PIDFD, descriptor, path, actions, attributes, arguments,
                 environment);
}

static int hook_pidfd_spawnp(int *descriptor, const char *file, const posix_spawn_file_actions_t *actions,
                             const posix_spawnattr_t *attributes, char *const arguments[],
                             char *const environment[])
{
    return spawn(next_pidfd_spawnp, GIVES_PIDFD, descriptor, file, actions, attributes, arguments,
                 environment);
}

static bool imports_pidfd_spawn(const struct loaded_module *module)
{
    return module->map &&
           (hook_imports(module->map, "pidfd_spawn") || hook_imports(module->map, "pidfd_spawnp"));
}

static void divert_pidfd_spawn(struct loaded_module *module)
{
    const Elf64_Sym *by_path = hook_find_symbol(module->map, "pidfd_spawn");
    const Elf64_Sym *by_name = hook_find_symbol(module->map, "pidfd_spawnp");
    if (!by_path || !by_name || next_pidfd_spawn || !hook_is_c_library(module))
        return;
    next_pidfd_spawn = (void *)(module->bias + by_path->st_value);
    next_pidfd_spawnp = (void *)(module->bias + by_name->st_value);
    const struct rebinding rebindings[] = {{by_path, (uintptr_t)next_pidfd_spawn, hook_pidfd_spawn},
                                           {by_name, (uintptr_t)next_pidfd_spawnp, hook_pidfd_spawnp}};
    /* Looking for references that are bound already is slow, and few programs have any. */
    const struct loaded_module *importer = modules_first();
    while (importer && !imports_pidfd_spawn(importer))
        importer = importer->next;
    if (!(importer ? rebind : rebind_symbols)(module, rebindings, sizeof rebindings / sizeof *rebindings) &&
        importer)
        problem_note(true, "children that pidfd_spawn starts may be missing: it could not be rebound");
}

const struct observer spawn_observer = {.forked = unlock_in_child, .module_loaded = divert_pidfd_spawn};

/* For a call that reads `environ` itself, and is short. Other threads find the same variables meanwhile. */
struct loan {
    struct child_environment child;
    char **original;
    int cancel_state;
};

static void lend_environment(struct loan *loan)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &loan->cancel_state);
    pthread_mutex_lock(&state.lending);
    loan->original = environ;
    child_environment_init(&loan->child, NULL, environ, ORIGIN_SPAWN);
    __atomic_store_n(&environ, (char **)loan->child.entries, __ATOMIC_RELEASE);
}

static void take_environment_back(struct loan *loan)
{
    /* Not if another thread has called setenv: the original may have been freed. */
    char **lent = (char **)loan->child.entries;
    if (!__atomic_compare_exchange_n(&environ, &lent, loan->original, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST))
        loan->child.workspace = NULL;
    child_environment_deinit(&loan->child);
    pthread_mutex_unlock(&state.lending);
    pthread_setcancelstate(loan->cancel_state, NULL);
    thread_renew_time();
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    struct loan loan;
    lend_environment(&loan);
    FILE *stream = NEXT(popen)(command, mode);
    if (stream)
        process_note_launch(loan.child.launch, ORIGIN_SPAWN, 0, _PATH_BSHELL);
    take_environment_back(&loan);
    return stream;
}

EXPORT int wordexp(const char *words, wordexp_t *result, int flags)
{
    if ((flags & WRDE_NOCMD) || !(strchr(words, '`') || strstr(words, "$(")))
        return NEXT(wordexp)(words, result, flags);
    struct loan loan;
    lend_environment(&loan);
    int error = NEXT(wordexp)(words, result, flags);
    take_environment_back(&loan);
    return error;
}

/* Gives the signals that the shell is to get back at their defaults. */
static void ignore_terminal_signals(sigset_t *to_reset)
{
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    pthread_mutex_lock(&state.waiting);
    if (state.waiting_count++ == 0) {
        sigaction(SIGINT, &ignore, &state.interrupt);
        sigaction(SIGQUIT, &ignore, &state.quit);
    }
    sigemptyset(to_reset);
    if (state.interrupt.sa_handler != SIG_IGN)
        sigaddset(to_reset, SIGINT);
    if (state.quit.sa_handler != SIG_IGN)
        sigaddset(to_reset, SIGQUIT);
    pthread_mutex_unlock(&state.waiting);
}

static void restore_terminal_signals(void)
{
    pthread_mutex_lock(&state.waiting);
    if (--state.waiting_count == 0) {
        sigaction(SIGINT, &state.interrupt, NULL);
        sigaction(SIGQUIT, &state.quit, NULL);
    }
    pthread_mutex_unlock(&state.waiting);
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
    int error = spawn(NEXT(posix_spawn), GIVES_PID, pid, _PATH_BSHELL, NULL, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Written out as POSIX gives it: it lasts too long to borrow `environ`, which other threads may change. */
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

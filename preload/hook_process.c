/* Forks, which start an image at once, and waits, which see how a child ended. vfork needs no hook: until it
 * execs, its child is the parent for all that is recorded. */
#include <sched.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/hook.h"
#include "recorder/session/session.h"
#include "recorder/state/image.h"
#include "recorder/store/process_notes.h"
#include "recorder/store/thread.h"

struct clone_start {
    int (*function)(void *);
    void *argument;
};

static pid_t fork_with(pid_t (*next)(void))
{
    session_before_fork();
    pid_t pid = next();
    session_after_fork(pid);
    return pid;
}

EXPORT pid_t fork(void)
{
    return fork_with(NEXT(fork));
}

EXPORT pid_t _Fork(void)
{
    return fork_with(NEXT(_Fork));
}

static int run_cloned(void *argument)
{
    const struct clone_start *start = argument;
    session_after_fork(0);
    int status = start->function(start->argument);
    session_end(ENDING_EXIT, status);
    return status;
}

EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
    va_list rest;
    va_start(rest, argument);
    pid_t *parent_tid = va_arg(rest, pid_t *);
    void *thread_pointer = va_arg(rest, void *);
    pid_t *child_tid = va_arg(rest, pid_t *);
    va_end(rest);
    if (!function || flags & (CLONE_VM | CLONE_SETTLS))
        return NEXT(clone)(function, stack, flags, argument, parent_tid, thread_pointer, child_tid);
    struct clone_start start = {function, argument};
    session_before_fork();
    int pid = NEXT(clone)(run_cloned, stack, flags, &start, parent_tid, thread_pointer, child_tid);
    session_after_fork(pid);
    return pid;
}

static pid_t note_wait(pid_t pid, const int *status)
{
    if (pid > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)) && image_is_writable()) {
        process_note_child_ended((uint32_t)pid, *status);
        thread_renew_time();
    }
    return pid;
}

EXPORT pid_t wait4(pid_t pid, int *result, int options, struct rusage *usage)
{
    int own_result, *status = result ? result : &own_result;
    return note_wait(NEXT(wait4)(pid, status, options, usage), status);
}

EXPORT pid_t wait3(int *result, int options, struct rusage *usage)
{
    int own_result, *status = result ? result : &own_result;
    return note_wait(NEXT(wait3)(status, options, usage), status);
}

EXPORT pid_t waitpid(pid_t pid, int *result, int options)
{
    int own_result, *status = result ? result : &own_result;
    return note_wait(NEXT(waitpid)(pid, status, options), status);
}

EXPORT pid_t wait(int *result)
{
    int own_result, *status = result ? result : &own_result;
    return note_wait(NEXT(wait)(status), status);
}

EXPORT int waitid(idtype_t type, id_t id, siginfo_t *information, int options)
{
    int result = NEXT(waitid)(type, id, information, options);
    if (result != 0 || !information)
        return result;
    if (information->si_code == CLD_EXITED)
        note_wait(information->si_pid, &(int){W_EXITCODE(information->si_status, 0)});
    else if (information->si_code == CLD_KILLED || information->si_code == CLD_DUMPED)
        note_wait(information->si_pid, &information->si_status);
    return result;
}

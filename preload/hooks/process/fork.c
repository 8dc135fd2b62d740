/* Forks, which start an image at once. vfork needs no hook: until it execs, its child is the parent for all
 * that is recorded. */
#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "preload/hooks/table/hook.h"
#include "preload/rewrite/rewriter.h"
#include "recorder/session/session.h"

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
    if ((flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
        rewriter_before_thread();
    if (!function || flags & (CLONE_VM | CLONE_SETTLS))
        return NEXT(clone)(function, stack, flags, argument, parent_tid, thread_pointer, child_tid);
    struct clone_start start = {function, argument};
    session_before_fork();
    int pid = NEXT(clone)(run_cloned, stack, flags, &start, parent_tid, thread_pointer, child_tid);
    session_after_fork(pid);
    return pid;
}

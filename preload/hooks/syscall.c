/* syscall(), for the calls that matter to the recorder: libseccomp and many sandboxes use nothing else. */
#include <linux/sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "preload/hooks/process/exec.h"
#include "preload/hooks/sandbox/sandbox_hooks.h"
#include "preload/hooks/table/hook.h"
#include "preload/rewrite/rewriter.h"
#include "recorder/os/os.h"
#include "recorder/session/session.h"

enum { ARGUMENT_COUNT = 6 };

static long pass_on(long number, const long *arguments)
{
    return NEXT(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                         arguments[5]);
}

static int close_part(unsigned first, unsigned last, int flags)
{
    return (int)NEXT(syscall)(SYS_close_range, first, last, flags);
}

static long pass_on_fork(long number, const long *arguments, uint64_t flags, uint64_t stack)
{
    if (flags & CLONE_VM)
        rewriter_before_thread();
    if (flags & (CLONE_VM | CLONE_SETTLS) || stack)
        return pass_on(number, arguments);
    session_before_fork();
    long pid = pass_on(number, arguments);
    session_after_fork(pid);
    return pid;
}

static long pass_on_clone3(const long *arguments)
{
    const struct clone_args *request = (const struct clone_args *)arguments[0];
    if ((size_t)arguments[1] < CLONE_ARGS_SIZE_VER0 || !os_is_readable(request))
        return pass_on(SYS_clone3, arguments);
    return pass_on_fork(SYS_clone3, arguments, request->flags, request->stack);
}

/* The arguments and the environment follow the path. */
static long pass_on_exec(long number, long *arguments, int path_position)
{
    struct child_environment child;
    long *environment = &arguments[path_position + 2];
    exec_hooks_begin(&child, (const char *)arguments[path_position], (char *const *)*environment);
    *environment = (long)child.entries;
    long result = pass_on(number, arguments);
    exec_hooks_failed(&child);
    return result;
}

static long dispatch(long number, long *arguments)
{
    switch (number) {
    case SYS_close:
    case SYS_dup:
    case SYS_fcntl:
        return descriptor_hooks_refuse((int)arguments[0]) ? -1 : pass_on(number, arguments);
    case SYS_close_range:
        return descriptor_hooks_close_range((unsigned)arguments[0], (unsigned)arguments[1], (int)arguments[2],
                                            close_part);
#ifdef SYS_fork /* newer processors have neither this nor dup2 */
    case SYS_fork:
        return pass_on_fork(number, arguments, 0, 0);
#endif
    case SYS_clone:
        return pass_on_fork(number, arguments, arguments[0], arguments[1]);
    case SYS_clone3:
        return pass_on_clone3(arguments);
    case SYS_execve:
        return pass_on_exec(number, arguments, 0);
    case SYS_execveat:
        return pass_on_exec(number, arguments, 1);
    case SYS_prctl:
        return sandbox_hooks_prctl(arguments);
    case SYS_seccomp:
        return sandbox_hooks_seccomp(arguments);
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        rewriter_before_protect((uintptr_t)arguments[0], (size_t)arguments[1], (int)arguments[2]);
        break;
#ifdef SYS_dup2
    case SYS_dup2:
#endif
    case SYS_dup3:
        descriptor_hooks_vacate((int)arguments[1]);
        break;
    case SYS_setrlimit:
        limit_hooks_prepare(0, (int)arguments[0], (const struct rlimit *)arguments[1]);
        break;
    case SYS_prlimit64:
        limit_hooks_prepare((pid_t)arguments[0], (int)arguments[1], (const struct rlimit *)arguments[2]);
        break;
    case SYS_landlock_restrict_self:
        child_environment_note_confinement();
        break;
    case SYS_exit_group:
        session_end(ENDING_EXIT, (int)arguments[0]);
        break;
    default:
        break;
    }
    return pass_on(number, arguments);
}

EXPORT long syscall(long number, ...)
{
    long arguments[ARGUMENT_COUNT];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        arguments[i] = va_arg(rest, long);
    va_end(rest);
    return dispatch(number, arguments);
}

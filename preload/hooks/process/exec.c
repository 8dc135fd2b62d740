/* The exec family: logs the launch, and gives the new image what it needs to join the recording. */
#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

#include "preload/hooks/process/exec.h"
#include "preload/hooks/table/hook.h"
#include "recorder/os/os.h"
#include "recorder/session/session.h"
#include "recorder/state/image.h"
#include "recorder/store/process_notes.h"

typedef int exec_function(const char *program, char *const arguments[], char *const environment[]);

void exec_hooks_begin(struct child_environment *child, const char *program, char *const *environment)
{
    image_ensure_started();
    if (!os_may_be_read((const void *)((uintptr_t)program & ~(uintptr_t)7), sizeof(uint64_t)))
        program = NULL;
    enum image_origin origin = image_is_this_process() ? ORIGIN_EXEC : ORIGIN_SPAWN;
    child_environment_init(child, program, environment, origin);
    long pid = os_call(SYS_getpid);
    process_note_launch(child->launch, origin, pid > 0 ? (uint32_t)pid : 0, program);
    session_end(ENDING_EXEC, 0);
}

void exec_hooks_failed(struct child_environment *child)
{
    int saved_errno = errno;
    session_resume();
    process_note_launch_failed(child->launch);
    child_environment_deinit(child);
    errno = saved_errno;
}

static int run(exec_function *exec, const char *program, char *const arguments[], char *const environment[])
{
    struct child_environment child;
    exec_hooks_begin(&child, program, environment);
    int result = exec(program, arguments, child.entries);
    exec_hooks_failed(&child);
    return result;
}

static int run_listed(exec_function *exec, const char *program, const char *first, va_list rest,
                      bool has_environment)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    /* Nothing else is free to use in a vfork child. libc does the same. */
    char **arguments = __builtin_alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return run(exec, program, arguments, has_environment ? va_arg(rest, char **) : environ);
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return run(NEXT(execve), path, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return run(NEXT(execve), path, arguments, environ);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return run(NEXT(execvpe), file, arguments, environment);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
    return run(NEXT(execvpe), file, arguments, environ);
}

#define LISTING_EXEC(name, exec, has_environment)                                   \
    EXPORT int name(const char *program, const char *first, ...)                    \
    {                                                                               \
        va_list rest;                                                               \
        va_start(rest, first);                                                      \
        int result = run_listed(NEXT(exec), program, first, rest, has_environment); \
        va_end(rest);                                                               \
        return result;                                                              \
    }

LISTING_EXEC(execl, execve, false)
LISTING_EXEC(execle, execve, true)
LISTING_EXEC(execlp, execvpe, false)

EXPORT int fexecve(int descriptor, char *const arguments[], char *const environment[])
{
    struct child_environment child;
    exec_hooks_begin(&child, NULL, environment);
    int result = NEXT(fexecve)(descriptor, arguments, child.entries);
    exec_hooks_failed(&child);
    return result;
}

EXPORT int execveat(int directory, const char *path, char *const arguments[], char *const environment[],
                    int flags)
{
    struct child_environment child;
    exec_hooks_begin(&child, path, environment);
    int result = NEXT(execveat)(directory, path, arguments, child.entries, flags);
    exec_hooks_failed(&child);
    return result;
}

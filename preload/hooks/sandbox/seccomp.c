/* The target takes rights away from itself. The recorder first reserves what it needs to go on without them.
 */
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "preload/hooks/sandbox/sandbox_hooks.h"
#include "preload/hooks/table/hook.h"
#include "preload/rewrite/rewriter.h"
#include "recorder/os/os.h"
#include "recorder/os/seccomp_copies.h"
#include "recorder/session/session.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"
#include "recorder/store/thread.h"

/* NULL for a program that the kernel will refuse, as when a library probes for support. */
static struct seccomp_filter *obey(const struct sock_fprog *program, bool reaches_other_threads)
{
    if (!os_may_be_read(program, sizeof *program) || program->len == 0 || program->len > BPF_MAXINSNS ||
        !os_may_be_read(program->filter, program->len * sizeof *program->filter))
        return NULL;
    image_ensure_started();
    rewriter_before_filter();
    bool may_sleep = os_allows(SYS_nanosleep, program, NULL);
    struct seccomp_filter *filter = seccomp_add(program->filter, program->len);
    if (!rewriter_can_go_on()) {
        seccomp_set_obeyed(filter, false);
        rewriter_before_ban();
        seccomp_set_obeyed(filter, true);
    }
    if (!output_is_allowed()) {
        seccomp_set_obeyed(filter, false);
        session_set_aside();
        seccomp_set_obeyed(filter, true);
    }
    /* Another thread may be between asking the filters and making its call. */
    const struct timespec grace = {.tv_nsec = 20000000};
    if (reaches_other_threads && !__libc_single_threaded && may_sleep)
        os_enter_kernel((long)&grace, 0, 0, 0, 0, 0, SYS_nanosleep);
    return filter;
}

/* This mode also makes reading the clock fatal. */
static void obey_strict_mode(void)
{
    rewriter_before_ban();
    session_give_up();
    seccomp_forbid_everything();
}

long sandbox_hooks_seccomp(const long arguments[5])
{
    unsigned operation = (unsigned)arguments[0], flags = (unsigned)arguments[1];
    struct seccomp_filter *filter = NULL;
    if (operation == SECCOMP_SET_MODE_FILTER)
        filter = obey((const struct sock_fprog *)arguments[2], flags & SECCOMP_FILTER_FLAG_TSYNC);
    else if (operation == SECCOMP_SET_MODE_STRICT && flags == 0 && arguments[2] == 0)
        obey_strict_mode();
    long result =
        NEXT(syscall)(SYS_seccomp, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
    if (result < 0 || (result > 0 && !(flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)))
        seccomp_set_obeyed(filter, false);
    return result;
}

long sandbox_hooks_prctl(const long arguments[5])
{
    int option = (int)arguments[0], mode = (int)arguments[1];
    struct seccomp_filter *filter = NULL;
    if (option == PR_SET_SECCOMP && mode == SECCOMP_MODE_FILTER)
        filter = obey((const struct sock_fprog *)arguments[2], false);
    else if (option == PR_SET_SECCOMP && mode == SECCOMP_MODE_STRICT)
        obey_strict_mode();
    else if (option == OPTION_DENY_WRITE_EXECUTE && mode != 0)
        rewriter_before_ban();
    else if (option == PR_SET_TSC && mode == PR_TSC_SIGSEGV)
        session_give_up();
    int result = NEXT(prctl)(option, arguments[1], arguments[2], arguments[3], arguments[4]);
    if (result < 0)
        seccomp_set_obeyed(filter, false);
    else if (option == PR_SET_NAME && image_is_writable())
        thread_note_name(pthread_self(), (const char *)arguments[1]);
    return result;
}

EXPORT int prctl(int option, ...)
{
    long arguments[5] = {option};
    va_list rest;
    va_start(rest, option);
    for (int i = 1; i < 5; i++)
        arguments[i] = va_arg(rest, long);
    va_end(rest);
    return (int)sandbox_hooks_prctl(arguments);
}

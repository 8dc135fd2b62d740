/* The library's start, and the ways in which a process ends in good order. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/hooks/process/child_environment.h"
#include "preload/hooks/table/hook.h"
#include "recorder/base/prefix.h"
#include "recorder/leaks/exit_scan.h"
#include "recorder/os/clock.h"
#include "recorder/session/session.h"
#include "recorder/state/image.h"

void session_prepare_library(void)
{
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next)
        if (strcmp(module->l_name, "linux-vdso.so.1") == 0)
            clock_use((clock_reader *)lookup_address(module, CPU_VDSO_CLOCK, NULL));
    const struct link_map *own = lookup_own_module();
    image_library_is_late = lookup_earlier_c_library() && own && starts_with(own->l_name, ATTACH_PATH_START);
    child_environment_locate_library();
}

static void end_for_good(int status)
{
    session_end(ENDING_EXIT, status);
    exit_scan();
}

static void note_exit(int status, void *unused)
{
    (void)unused;
    end_for_good(status);
}

static int quick_exit_status;

static void note_quick_exit(void)
{
    end_for_good(quick_exit_status);
}

/* The exit handlers are registered before the program's and the loader's, so they run after every destructor.
 */
__attribute__((constructor)) static void start_library(void)
{
    session_loaded();
    on_exit(note_exit, NULL);
    at_quick_exit(note_quick_exit);
    pthread_atfork(NULL, NULL, session_notice_fork);
}

EXPORT void _exit(int status)
{
    end_for_good(status);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

EXPORT void quick_exit(int status)
{
    quick_exit_status = status;
    NEXT(quick_exit)(status);
    __builtin_unreachable();
}

/* The caller's own process leaves through libc's inner _exit, which no hook sees. */
EXPORT int daemon(int keep_directory, int keep_streams)
{
    session_end(ENDING_EXIT, 0);
    session_before_fork();
    int result = NEXT(daemon)(keep_directory, keep_streams);
    session_after_fork(-1);
    session_resume();
    return result;
}

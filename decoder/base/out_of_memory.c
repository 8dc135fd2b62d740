#include "decoder/base/out_of_memory.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decoder/base/output_file.h"

enum { EXIT_STATUS = 2, HANDLER_STACK_SIZE = 32 << 10, STACK_SIZE = 8 << 20 };

void out_of_memory(void)
{
    static const char advice[] = "libtrace: out of memory. Raise the limit (ulimit -v, or the container's), "
                                 "read one process with --pid, or "
                                 "record less with LIBTRACE_SAMPLE or LIBTRACE_MAX_SIZE.\n";
    static atomic_flag is_said = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_said))
        pause();
    output_file_remove_unfinished();
    (void)!write(STDERR_FILENO, advice, sizeof advice - 1);
    _exit(EXIT_STATUS);
}

static void on_glib_error(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (errno == ENOMEM || strstr(message, "failed to allocate"))
        out_of_memory();
    g_log_default_handler(domain, level, message, data);
}

static bool has_room_for_stack(void)
{
    return mmap(NULL, STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

/* With no memory even to format its message, GLib aborts or recurses until its stack ends. libdw follows some
 * null pointers, and its large frames may find no room on the stack. Other crashes take their course. */
static void on_crash(int signal_number)
{
    if (errno == ENOMEM || !has_room_for_stack())
        out_of_memory();
    output_file_remove_unfinished();
    raise(signal_number);
}

static void watch_signal(int signal_number)
{
    struct sigaction current, ours = {.sa_handler = on_crash, .sa_flags = SA_RESETHAND | SA_ONSTACK};
    if (sigaction(signal_number, NULL, &current) == 0 && current.sa_handler == SIG_DFL)
        sigaction(signal_number, &ours, NULL);
}

void out_of_memory_watch_thread(void)
{
    static __thread char handler_stack[HANDLER_STACK_SIZE];
    static __thread bool is_watched;
    stack_t current;
    if (!is_watched && sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    is_watched = true;
}

void out_of_memory_watch(void)
{
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION, on_glib_error,
                      NULL);
    out_of_memory_watch_thread();
    watch_signal(SIGABRT);
    watch_signal(SIGSEGV);
}

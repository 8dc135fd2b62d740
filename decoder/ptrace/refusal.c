#include "decoder/ptrace/refusal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/ptrace/proc_files.h"

enum { YAMA_DESCENDANTS_ONLY = 1, YAMA_ADMIN_ONLY, YAMA_NOBODY };

static int yama_scope(void)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL))
        return 0;
    return (int)strtol(text, NULL, 10);
}

struct ptrace_rights ptrace_rights_over(pid_t tid)
{
    /* The kernel gives the files of an undumpable process to root. */
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
    struct stat file;
    return (struct ptrace_rights){
        .tracer = (pid_t)proc_status_number(tid, "TracerPid", 0),
        .yama_scope = yama_scope(),
        .is_root = geteuid() == 0,
        .is_other_user = proc_status_number(tid, "Uid", getuid()) != getuid(),
        .is_undumpable = stat(path, &file) == 0 && file.st_uid != geteuid(),
    };
}

static const char *reason_of(const struct ptrace_rights *rights)
{
    if (rights->yama_scope == YAMA_NOBODY)
        return "kernel.yama.ptrace_scope is 3, which forbids it until the machine is restarted";
    if (rights->is_root)
        return "this shell lacks CAP_SYS_PTRACE, or a security policy forbids it. Start a container with "
               "--cap-add=SYS_PTRACE";
    if (rights->is_other_user)
        return "it belongs to another user. Run this command with sudo";
    if (rights->is_undumpable)
        return "it has changed its user, or asked not to be dumped. Run this command with sudo";
    if (rights->yama_scope >= YAMA_DESCENDANTS_ONLY)
        return "kernel.yama.ptrace_scope forbids it. Run this command with sudo, or set that to 0";
    return "a security policy forbids it, or it has capabilities that this shell lacks. Try sudo";
}

bool ptrace_explain_refusal(pid_t pid, int number, const struct ptrace_rights *rights, struct error *error)
{
    if (number == ESRCH)
        return error_set(error, "there is no process %d", pid);
    if (rights->tracer)
        return error_set(error,
                         "cannot trace process %d: process %d already does. Detach that debugger first, or "
                         "let that scan end",
                         pid, rights->tracer);
    return error_set(error, "cannot trace process %d: %s", pid,
                     number == EPERM || number == EACCES ? reason_of(rights) : g_strerror(number));
}

#include "decoder/ptrace/long_writes.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "decoder/base/terminal.h"
#include "decoder/ptrace/borrowed_thread.h"
#include "decoder/ptrace/proc_files.h"

enum { PAUSE_US = 1000, FINISH_PATIENCE_US = 10 * G_USEC_PER_SEC };

/* The kernel's line is "running", or the call's number and then its arguments. */
bool long_write_holds(pid_t tid)
{
    g_autofree char *line = proc_file_text(tid, "syscall");
    if (!g_ascii_isdigit(*line))
        return false;
    char *next;
    long number = strtol(line, &next, 10);
    unsigned long size = 0;
    for (int argument = 0; argument < 3; argument++)
        size = strtoul(next, &next, 16);
    bool may_be_long = number == SYS_writev || number == SYS_sendmsg ||
                       ((number == SYS_write || number == SYS_sendto) && size > PIPE_BUF);
    return may_be_long && proc_state(tid) == 'S';
}

bool long_writes_await_none(pid_t pid, long patience_us, struct error *error)
{
    g_autoptr(GArray) threads = proc_threads(pid);
    int64_t deadline = g_get_monotonic_time() + patience_us;
    for (unsigned i = 0; i < threads->len; i++) {
        pid_t tid = g_array_index(threads, pid_t, i);
        for (; long_write_holds(tid); g_usleep(PAUSE_US))
            if (g_get_monotonic_time() > deadline)
                return error_set(
                    error,
                    "thread %d of process %d waits to finish a write, which a stop would cut short; try "
                    "again once its reader has caught up",
                    tid, pid);
    }
    return true;
}

/* What a call of one of the four kinds has left to write. */
struct remainder {
    struct syscall_request request;
    struct msghdr message;
    struct iovec parts[IOV_MAX];
    size_t count;
    long size;
};

static bool read_parts(pid_t tid, struct remainder *rest)
{
    const uint64_t *arguments = rest->request.arguments;
    switch (rest->request.number) {
    case SYS_write:
    case SYS_sendto:
        rest->parts[0] = (struct iovec){(void *)arguments[1], arguments[2]};
        rest->count = 1;
        return rest->request.number == SYS_write || !(arguments[3] & MSG_DONTWAIT);
    case SYS_writev:
        rest->message = (struct msghdr){.msg_iov = (struct iovec *)arguments[1], .msg_iovlen = arguments[2]};
        break;
    case SYS_sendmsg:
        if (arguments[2] & MSG_DONTWAIT ||
            !proc_read(tid, arguments[1], &rest->message, sizeof rest->message))
            return false;
        break;
    default:
        return false;
    }
    rest->count = rest->message.msg_iovlen;
    return rest->count <= IOV_MAX &&
           proc_read(tid, (uintptr_t)rest->message.msg_iov, rest->parts, rest->count * sizeof *rest->parts);
}

static bool find_remainder(const struct tracee *tracee, struct remainder *rest)
{
    long written = registers_syscall_result(&tracee->registers);
    rest->request.number = registers_syscall_number(&tracee->registers);
    for (unsigned i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        rest->request.arguments[i] = registers_syscall_argument(&tracee->registers, i);
    if (written <= 0 || !read_parts(tracee->tid, rest))
        return false;
    rest->size = 0;
    for (struct iovec *part = rest->parts; part < rest->parts + rest->count; part++) {
        size_t done = MIN(part->iov_len, (size_t)written);
        *part = (struct iovec){(void *)((uintptr_t)part->iov_base + done), part->iov_len - done};
        written -= (long)done;
        rest->size += (long)part->iov_len;
    }
    return rest->size > 0;
}

/* On any other descriptor, a short count is not our doing. */
static bool waits_for_reader(pid_t tid, int descriptor)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", tid, descriptor);
    g_autofree char *name = g_strdup_printf("fdinfo/%d", descriptor), *text = proc_file_text(tid, name);
    const char *flags = strstr(text, "flags:");
    struct stat file;
    return flags && !(strtol(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK) && stat(link, &file) == 0 &&
           !S_ISREG(file.st_mode);
}

bool long_write_was_cut(const struct tracee *tracee)
{
    struct remainder rest;
    if (tracee->is_job_stopped || !find_remainder(tracee, &rest) ||
        !waits_for_reader(tracee->tid, (int)rest.request.arguments[0]))
        return false;
    g_autoptr(GArray) mappings = proc_mappings(tracee->tid);
    return borrow_has_own_stack(mappings, &tracee->registers);
}

static void aim_at_remainder(struct borrowed_thread *thread, struct remainder *rest)
{
    uint64_t *arguments = rest->request.arguments;
    if (rest->request.number == SYS_write || rest->request.number == SYS_sendto) {
        arguments[1] = (uintptr_t)rest->parts[0].iov_base;
        arguments[2] = rest->parts[0].iov_len;
        return;
    }
    arguments[1] = borrow_push(thread, rest->parts, rest->count * sizeof *rest->parts);
    /* Any descriptors went with the first bytes. */
    struct msghdr message = {.msg_iov = (struct iovec *)arguments[1], .msg_iovlen = rest->count};
    if (rest->request.number == SYS_sendmsg)
        arguments[1] = borrow_push(thread, &message, sizeof message);
}

void long_write_finish(struct tracee *tracee)
{
    struct remainder rest;
    struct borrowed_thread thread;
    struct borrowed_code code;
    struct error ignored;
    if (find_remainder(tracee, &rest) && borrowed_code_find(tracee->tid, &code, &ignored) &&
        borrow_begin(&thread, tracee, &code, &ignored)) {
        long more = 0;
        aim_at_remainder(&thread, &rest);
        thread.deadline = g_get_monotonic_time() + FINISH_PATIENCE_US;
        if (borrow_syscall(&thread, &rest.request, &more, NULL) && more > 0)
            registers_set_syscall_result(&tracee->registers,
                                         registers_syscall_result(&tracee->registers) + more);
        borrow_end(&thread);
        if (more < rest.size && g_get_monotonic_time() > thread.deadline)
            terminal_complain(
                "a write of process %d returned short, as its reader stalled while we stopped it",
                tracee->pid);
    }
    tracee_release(tracee);
}

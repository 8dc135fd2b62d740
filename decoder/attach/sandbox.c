#include "decoder/attach/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "cpu.h"
#include "decoder/attach/rest.h"
#include "decoder/attach/visit.h"
#include "decoder/ptrace/long_writes.h"
#include "recorder/base/bpf.h"

#define CURE "; start it with `libtrace record`"

enum { SOME_DESCRIPTOR = 100, SOME_SIZE = 4096, SOME_ADDRESS = 1 << 30 };

/* What we, the loader and an allocator under it call, and the library until it knows the filters. */
static const struct needed_call {
    const char *name;
    struct syscall_request request;
} needed_calls[] = {
#define CALL(name, ...)     \
    {                       \
#name,              \
        {                   \
            SYS_##name,     \
            {               \
                __VA_ARGS__ \
            }               \
        }                   \
    }
    CALL(mmap, 0, SOME_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX),
    CALL(mmap, 0, SOME_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, UINT64_MAX),
    CALL(mmap, 0, SOME_SIZE, PROT_READ, MAP_PRIVATE | MAP_DENYWRITE, SOME_DESCRIPTOR),
    CALL(mmap, SOME_ADDRESS, SOME_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE,
         SOME_DESCRIPTOR),
    CALL(mmap, 0, SOME_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, SOME_DESCRIPTOR),
    CALL(mprotect, SOME_ADDRESS, SOME_SIZE, PROT_READ),
    CALL(mprotect, SOME_ADDRESS, SOME_SIZE, PROT_READ | PROT_WRITE),
    CALL(mprotect, SOME_ADDRESS, SOME_SIZE, PROT_READ | PROT_EXEC),
    CALL(munmap, SOME_ADDRESS, SOME_SIZE),
    CALL(madvise, SOME_ADDRESS, SOME_SIZE, MADV_WIPEONFORK),
    CALL(madvise, SOME_ADDRESS, SOME_SIZE, MADV_NOHUGEPAGE),
    CALL(brk, 0),
    CALL(futex, SOME_ADDRESS, FUTEX_WAIT_PRIVATE),
    CALL(futex, SOME_ADDRESS, FUTEX_WAKE_PRIVATE),
    CALL(getpid, 0),
    CALL(getrandom, SOME_ADDRESS, sizeof(uint64_t), 1),
    CALL(rt_sigprocmask, SIG_SETMASK, SOME_ADDRESS, SOME_ADDRESS, sizeof(uint64_t)),
    CALL(rt_sigreturn, 0),
    CALL(openat, (uint32_t)AT_FDCWD, SOME_ADDRESS, O_RDONLY | O_CLOEXEC),
    CALL(memfd_create, SOME_ADDRESS, MFD_CLOEXEC),
    CALL(read, SOME_DESCRIPTOR),
    CALL(pread64, SOME_DESCRIPTOR),
    CALL(pwrite64, SOME_DESCRIPTOR),
    CALL(fstat, SOME_DESCRIPTOR),
    CALL(newfstatat, SOME_DESCRIPTOR, SOME_ADDRESS, SOME_ADDRESS, AT_EMPTY_PATH),
    CALL(close, SOME_DESCRIPTOR),
    CALL(socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC),
    CALL(setsockopt, SOME_DESCRIPTOR, SOL_SOCKET, SO_RCVTIMEO),
    CALL(recvmsg, SOME_DESCRIPTOR, SOME_ADDRESS, MSG_CMSG_CLOEXEC),
    CALL(sendto, SOME_DESCRIPTOR, SOME_ADDRESS, SOME_SIZE, MSG_NOSIGNAL),
#undef CALL
};

static const char *first_forbidden(const struct target *target, const struct sock_filter *program,
                                   size_t length)
{
    for (const struct needed_call *call = needed_calls; call < needed_calls + G_N_ELEMENTS(needed_calls);
         call++) {
        struct seccomp_data data = {
            (int)call->request.number, CPU_SECCOMP_ARCHITECTURE, target->libc.code.syscall_and_return, {0}};
        for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
            data.args[i] = call->request.arguments[i];
        if (!bpf_allows(program, length, &data))
            return call->name;
    }
    return NULL;
}

static bool threads_are_alike(const struct target *target)
{
    g_autoptr(GArray) threads = proc_threads(target->pid);
    long count = proc_status_number(target->tid, "Seccomp_filters", 0);
    for (unsigned i = 0; i < threads->len; i++)
        if (proc_status_number(g_array_index(threads, pid_t, i), "Seccomp_filters", count) != count)
            return false;
    return true;
}

static bool check_threads(const struct target *target, struct error *error)
{
    if (proc_status_number(target->tid, "Seccomp", 0) == SECCOMP_MODE_STRICT)
        return error_set(error, "process %d is in strict seccomp mode, which would kill it" CURE,
                         target->pid);
    return threads_are_alike(target) ||
           error_set(error,
                     "the threads of process %d have different seccomp filters, which might kill it" CURE,
                     target->pid);
}

static bool check_filters(const struct target *target, const struct tracee *tracee,
                          struct attach_request *request, struct error *error)
{
    if (proc_status_number(tracee->tid, "Seccomp", 0) == 0)
        return true;
    struct sock_filter *next = request->filters, *end = next + ATTACH_FILTER_WORDS;
    for (long index = 0, length; (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tracee->tid, index, NULL)) > 0;
         index++, next += 1 + length) {
        if (length + 2 > end - next)
            return error_set(error, "the seccomp filters of process %d are too long to follow" CURE,
                             target->pid);
        ptrace(PTRACE_SECCOMP_GET_FILTER, tracee->tid, index, next + 1);
        next->k = (uint32_t)length;
        const char *name = first_forbidden(target, next + 1, (size_t)length);
        if (name)
            return error_set(error,
                             "process %d has a seccomp filter that forbids %s, which attaching needs" CURE,
                             target->pid, name);
    }
    return next > request->filters || !borrow_may_be_fatal(tracee->tid) ||
           error_set(
               error,
               "process %d has a seccomp filter, which might kill it, and reading that takes CAP_SYS_ADMIN "
               "outside any container. Run this command with sudo",
               target->pid);
}

static bool stop_main_thread(struct target *target, struct tracee *tracee, struct error *error)
{
    rest_prepare(target);
    for (int64_t deadline = g_get_monotonic_time() + VISIT_PATIENCE_US;;) {
        if (!long_writes_await_none(target->pid, VISIT_PATIENCE_US, error))
            return false;
        if (visit_stop_thread(target, target->tid, tracee, error))
            return true;
        if (error->message[0])
            return false;
        if (proc_has_ended(target->tid) || g_get_monotonic_time() > deadline)
            return error_set(error,
                             "process %d has ended, or does not stop as it waits for a disk; try again later",
                             target->pid);
    }
}

bool sandbox_check(struct target *target, struct attach_request *request, struct error *error)
{
    struct tracee tracee;
    if (!check_threads(target, error) || !stop_main_thread(target, &tracee, error))
        return false;
    request->main_thread_pointer =
        target->tid == target->pid ? registers_thread_pointer(&tracee.registers) : 0;
    bool is_allowed = check_filters(target, &tracee, request, error);
    tracee_release(&tracee);
    return is_allowed;
}

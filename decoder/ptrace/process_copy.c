#include "decoder/ptrace/process_copy.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/ptrace/proc_files.h"

/* One that sleeps in a system call loses no time by it. */
static bool borrow_any(struct borrowed_thread *thread, struct stopped_process *process,
                       const struct borrowed_code *code, struct error *error)
{
    error_set(error, "process %d has a seccomp filter", process->pid);
    for (int wants_sleeper = 1; wants_sleeper >= 0; wants_sleeper--) {
        for (unsigned i = 0; i < process->threads->len; i++) {
            struct tracee *tracee = process_thread(process, i);
            if ((registers_syscall_number(&tracee->registers) >= 0) == wants_sleeper &&
                !borrow_may_be_fatal(tracee->tid) && borrow_begin(thread, tracee, code, error))
                return true;
        }
    }
    return false;
}

/* A stack for the copy that leads to its exit, in case we die before the kernel knows to kill it with us. */
static uint64_t push_exit_frame(struct borrowed_thread *thread)
{
    struct thread_registers registers = thread->tracee->registers;
    registers_prepare_syscall(&registers, &thread->code, thread->frame,
                              &(struct syscall_request){.number = SYS_exit});
    uint64_t address = thread->stack_low;
    g_autoptr(GBytes) frame =
        registers_signal_frame(&registers, NULL, UINT64_MAX, thread->code.sigreturn, &address);
    return borrow_push(thread, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame));
}

/* It began by sharing the table of descriptors, so that it never holds a socket that the process has closed.
 * Here it leaves the table, or it would hold them all if the process ended. */
static void settle_copy(struct process_copy *copy, const struct borrowed_thread *parent)
{
    ptrace(PTRACE_SETOPTIONS, copy->tracee.tid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
    proc_write(copy->tracee.tid, parent->stack_low, parent->overwritten->data, parent->overwritten->len);
    struct borrowed_thread thread = {.tracee = &copy->tracee, .code = copy->code};
    long result;
    if (proc_status_number(copy->tracee.tid, "Seccomp", 0) == 0)
        borrow_syscall(&thread,
                       &(struct syscall_request){SYS_close_range, {0, UINT32_MAX, CLOSE_RANGE_UNSHARE}},
                       &result, NULL);
    /* If memory runs out, the kernel should take the copy first. */
    g_autofree char *path = g_strdup_printf("/proc/%d/oom_score_adj", copy->tracee.tid);
    FILE *score = fopen(path, "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

bool process_copy_make(struct process_copy *copy, struct stopped_process *process,
                       const struct borrowed_code *code, struct error *error)
{
    *copy = (struct process_copy){.tracee.state = TRACEE_GONE, .parent = process->pid, .code = *code};
    struct borrowed_thread thread;
    if (!borrow_any(&thread, process, code, error))
        return false;
    struct syscall_request request = {SYS_clone, {CLONE_FILES, push_exit_frame(&thread)}};
    bool has_run =
        request.arguments[1] && borrow_syscall(&thread, &request, &copy->pid_in_parent, &copy->tracee);
    bool is_made = tracee_await_stop(&copy->tracee, INT64_MAX);
    if (is_made)
        settle_copy(copy, &thread);
    borrow_end(&thread);
    if (is_made)
        return true;
    return error_set(error, "process %d cannot fork: %s", process->pid,
                     has_run ? g_strerror((int)-copy->pid_in_parent) : "it has ended, or its stack is full");
}

/* The code is gone if the process has started another program. */
static bool still_has_code(pid_t tid, const struct borrowed_code *code)
{
    g_autofree void *bytes = g_malloc(sigreturn_code.size);
    return proc_read(tid, code->sigreturn, bytes, sigreturn_code.size) &&
           memcmp(bytes, sigreturn_code.bytes, sigreturn_code.size) == 0;
}

void process_copy_discard(struct process_copy *copy)
{
    if (copy->tracee.state != TRACEE_GONE) {
        kill(copy->tracee.pid, SIGKILL);
        waitpid(copy->tracee.pid, NULL, __WALL);
    }
    struct stopped_process process;
    struct borrowed_thread thread;
    struct error ignored;
    if (!process_stop(&process, copy->parent, &ignored))
        return;
    pid_t tid = process_thread(&process, 0)->tid;
    if ((still_has_code(tid, &copy->code) || borrowed_code_find(tid, &copy->code, &ignored)) &&
        borrow_any(&thread, &process, &copy->code, &ignored)) {
        struct syscall_request request = {SYS_wait4, {(uint64_t)copy->pid_in_parent, 0, __WCLONE | WNOHANG}};
        long result;
        borrow_syscall(&thread, &request, &result, NULL);
        borrow_end(&thread);
    }
    process_release(&process);
}

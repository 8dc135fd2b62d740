#include "decoder/ptrace/borrowed_thread.h"

#include <linux/rseq.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/ptrace/proc_files.h"

enum { STACK_ALIGNMENT = 16, LEAST_FREE_STACK = 16 << 10 };

static uint64_t find_in(const void *text, size_t size, uint64_t address, struct span code)
{
    const char *found = memmem(text, size, code.bytes, code.size);
    return found ? address + (uint64_t)(found - (const char *)text) : 0;
}

bool borrowed_code_find(pid_t tid, struct borrowed_code *code, struct error *error)
{
    g_autoptr(GArray) mappings = proc_mappings(tid);
    *code = (struct borrowed_code){0};
    for (unsigned i = 0; i < mappings->len; i++) {
        const struct maps_line *mapping = &g_array_index(mappings, struct maps_line, i);
        bool is_c_library = strstr(mapping->path, "/libc.so") || strstr(mapping->path, "/libc-");
        if (!mapping->is_executable || !(is_c_library || strcmp(mapping->path, "[vdso]") == 0))
            continue;
        g_autofree void *text = g_malloc(mapping->end - mapping->start);
        size_t size = proc_read_some(tid, mapping->start, text, mapping->end - mapping->start);
        if (is_c_library && !code->syscall_and_return)
            code->syscall_and_return = find_in(text, size, mapping->start, syscall_and_return_code);
        if (!code->sigreturn)
            code->sigreturn = find_in(text, size, mapping->start, sigreturn_code);
        if (code->syscall_and_return && code->sigreturn)
            return true;
    }
    return error_set(error, "process %d has no GNU C library that can be read", tid);
}

static bool shares_our_namespace(pid_t tid, const char *kind)
{
    g_autofree char *own_path = g_strdup_printf("/proc/self/ns/%s", kind);
    g_autofree char *its_path = g_strdup_printf("/proc/%d/ns/%s", tid, kind);
    g_autofree char *own = g_file_read_link(own_path, NULL), *its = g_file_read_link(its_path, NULL);
    return own && g_strcmp0(own, its) == 0;
}

/* A thread's control block lies at the top of its stack. */
bool borrow_has_own_stack(const GArray *mappings, const struct thread_registers *registers)
{
    uint64_t pointer = registers_stack_pointer(registers),
             control_block = registers_thread_pointer(registers);
    const struct maps_line *mapping = proc_mapping_at(mappings, pointer);
    return mapping && pointer - mapping->start >= LEAST_FREE_STACK &&
           (strcmp(mapping->path, "[stack]") == 0 ||
            (control_block > pointer && control_block < mapping->end));
}

bool borrow_may_be_fatal(pid_t tid)
{
    if (proc_status_number(tid, "Seccomp", 0) == 0)
        return false;
    long filters = proc_status_number(tid, "Seccomp_filters", 0);
    return filters == 0 || filters != proc_status_number(getpid(), "Seccomp_filters", 0) ||
           !shares_our_namespace(tid, "pid") || !shares_our_namespace(tid, "mnt");
}

/* The kernel aborts a restartable sequence when it resumes a thread inside one. It will not see this thread
 * there, so we do it. */
static void abort_restartable_sequence(struct tracee *tracee)
{
    struct __ptrace_rseq_configuration area;
    struct rseq_cs sequence;
    uint64_t current;
    if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tracee->tid, sizeof area, &area) <= 0 ||
        !proc_read(tracee->tid, area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &current,
                   sizeof current) ||
        !proc_read(tracee->tid, current, &sequence, sizeof sequence))
        return;
    if (registers_pc(&tracee->registers) - sequence.start_ip < sequence.post_commit_offset)
        registers_set_pc(&tracee->registers, sequence.abort_ip);
}

static bool write_stack(struct borrowed_thread *thread, uint64_t address, const void *bytes, size_t size)
{
    size_t added = thread->stack_low - address;
    g_autofree uint8_t *before = g_malloc(added);
    if (!proc_read(thread->tracee->tid, address, before, added))
        return false;
    g_byte_array_prepend(thread->overwritten, before, (unsigned)added);
    thread->stack_low = address;
    return proc_write(thread->tracee->tid, address, bytes, size);
}

static void restore_stack(struct borrowed_thread *thread)
{
    proc_write(thread->tracee->tid, thread->stack_low, thread->overwritten->data, thread->overwritten->len);
    borrow_abandon(thread);
}

bool borrow_begin(struct borrowed_thread *thread, struct tracee *tracee, const struct borrowed_code *code,
                  struct error *error)
{
    uint64_t top = registers_stack_pointer(&tracee->registers) - STACK_RED_ZONE;
    *thread = (struct borrowed_thread){.tracee = tracee, .code = *code, .frame = top, .stack_low = top};
    g_autoptr(GBytes) vectors = registers_get_vectors(tracee->tid);
    if (!vectors || ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof thread->signal_mask, &thread->signal_mask))
        return error_set(error, "process %d has ended", tracee->pid);
    if (!registers_fit_signal_frame(tracee->tid, vectors))
        return error_set(error, "thread %d of process %d uses a shadow stack or the matrix unit", tracee->tid,
                         tracee->pid);
    abort_restartable_sequence(tracee);
    struct thread_registers way_back = tracee->registers;
    registers_recall_restarted_syscall(tracee->tid, &way_back);
    g_autoptr(GBytes) frame =
        registers_signal_frame(&way_back, vectors, thread->signal_mask, code->sigreturn, &thread->frame);
    thread->vectors = g_bytes_ref(vectors);
    thread->overwritten = g_byte_array_new();
    if (write_stack(thread, thread->frame, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame)))
        return true;
    restore_stack(thread);
    return error_set(error, "thread %d of process %d has no room on its stack", tracee->tid, tracee->pid);
}

uint64_t borrow_push(struct borrowed_thread *thread, const void *bytes, size_t size)
{
    uint64_t address = (thread->stack_low - size) & -(uint64_t)STACK_ALIGNMENT;
    return write_stack(thread, address, bytes, size) ? address : 0;
}

/* Runs it to the entry or the exit of a system call. Of signals, only SIGSTOP can come between. */
static bool run_to_syscall_stop(struct tracee *tracee, struct tracee *child, int64_t deadline)
{
    for (int status, signal = 0;; signal = status >> 16 ? 0 : WSTOPSIG(status)) {
        ptrace(PTRACE_SYSCALL, tracee->tid, NULL, (long)signal);
        tracee->state = TRACEE_RUNNING;
        if (!tracee_await_status(tracee, deadline ? deadline : INT64_MAX, &status)) {
            tracee_interrupt(tracee);
            if (!tracee_await_status(tracee, INT64_MAX, &status))
                return false;
        }
        tracee->state = TRACEE_STOPPED;
        if (WSTOPSIG(status) == TRACEE_SYSCALL_STOP)
            return true;
        unsigned long id;
        if (child && status >> 16 == PTRACE_EVENT_CLONE &&
            !ptrace(PTRACE_GETEVENTMSG, tracee->tid, NULL, &id))
            *child = (struct tracee){.pid = (pid_t)id, .tid = (pid_t)id, .state = TRACEE_RUNNING};
    }
}

bool borrow_syscall(struct borrowed_thread *thread, const struct syscall_request *request, long *result,
                    struct tracee *child)
{
    struct tracee *tracee = thread->tracee;
    struct thread_registers registers = tracee->registers;
    uint64_t all_signals = UINT64_MAX;
    registers_prepare_syscall(&registers, &thread->code, thread->frame, request);
    if (child) {
        child->state = TRACEE_GONE;
        ptrace(PTRACE_SETOPTIONS, tracee->tid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE);
    }
    /* In this order, the frame undoes whatever has been done by the time that we die. */
    bool has_run = registers_set(tracee->tid, &registers) &&
                   ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof all_signals, &all_signals) == 0 &&
                   run_to_syscall_stop(tracee, NULL, 0) &&
                   run_to_syscall_stop(tracee, child, thread->deadline) &&
                   registers_get(tracee->tid, &registers);
    if (child)
        ptrace(PTRACE_SETOPTIONS, tracee->tid, NULL, PTRACE_O_TRACESYSGOOD);
    *result = registers_syscall_result(&registers);
    return has_run;
}

void borrow_end(struct borrowed_thread *thread)
{
    struct tracee *tracee = thread->tracee;
    /* Only in the kind of stop that the thread was in does the kernel take every register, and restart a
     * system call on its way out. */
    if (tracee->state == TRACEE_STOPPED && tracee_stop_again(tracee)) {
        if (!SYSCALL_KEEPS_VECTORS)
            registers_set_vectors(tracee->tid, thread->vectors);
        ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof thread->signal_mask, &thread->signal_mask);
        registers_prepare_return(&tracee->registers);
        registers_set(tracee->tid, &tracee->registers);
    }
    restore_stack(thread);
}

void borrow_abandon(struct borrowed_thread *thread)
{
    g_clear_pointer(&thread->overwritten, g_byte_array_unref);
    g_clear_pointer(&thread->vectors, g_bytes_unref);
}

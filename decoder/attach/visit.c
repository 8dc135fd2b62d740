#include "decoder/attach/visit.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "decoder/attach/rest.h"
#include "decoder/ptrace/long_writes.h"

enum {
    CALL_STACK_SIZE = 256 << 10,
    LOCK_PATIENCE_US = 10000,
    STOP_PATIENCE_US = 200000,
    ROUND_PAUSE_US = 100,
    LOCKED_PAUSE_US = 20000,
    ROUNDS_BETWEEN_REFRESHES = 32,
    CHOOSY_ROUNDS = 32
};

enum attempt { ATTEMPT_MADE, ATTEMPT_BUSY, ATTEMPT_LOCKED, ATTEMPT_FAILED };

bool visit_stop_thread(const struct target *target, pid_t tid, struct tracee *tracee, struct error *error)
{
    error->message[0] = 0;
    if (long_write_holds(tid) || !tracee_seize(tracee, target->pid, tid, error))
        return false;
    tracee_interrupt(tracee);
    if (!tracee_await_stop(tracee, g_get_monotonic_time() + STOP_PATIENCE_US))
        tracee_release(tracee);
    else if (long_write_was_cut(tracee))
        long_write_finish(tracee);
    return tracee->state == TRACEE_STOPPED;
}

uint64_t visit_stack_pointer(const struct target *target, pid_t tid)
{
    /* The kernel's line is "running", or ends in a sleeper's stack pointer and instruction pointer. */
    g_autofree char *line = proc_file_text(tid, "syscall");
    g_auto(GStrv) fields = g_strsplit(line, " ", 0);
    if (g_strv_length(fields) > 2)
        return strtoull(fields[g_strv_length(fields) - 2], NULL, 16);
    struct tracee tracee;
    struct error ignored;
    if (!visit_stop_thread(target, tid, &tracee, &ignored))
        return 0;
    tracee_release(&tracee);
    return registers_stack_pointer(&tracee.registers);
}

struct borrowed_call visit_new_call(struct visit *visit)
{
    const struct c_library *libc = &visit->target->libc;
    uint64_t thread = registers_thread_pointer(&visit->tracee.registers);
    return (struct borrowed_call){
        .thread = &visit->thread,
        .bcopy = libc->bcopy,
        .stack_top = visit->stack + CALL_STACK_SIZE,
        .kept = {{.address = thread + (uint64_t)libc->errno_offset, .size = sizeof(int)},
                 {.address = thread + (uint64_t)libc->dlerror_offset, .size = sizeof(uint64_t)}}};
}

/* dladdr takes the loader's lock and nothing else, so it can be broken off while it waits for that. dlopen
 * could not, and would wait for as long as another thread stays in a constructor. */
static bool loader_is_free(struct visit *visit)
{
    struct borrowed_call call = visit_new_call(visit);
    int64_t deadline = g_get_monotonic_time() + LOCK_PATIENCE_US;
    enum call_stop stop =
        call_begin(&call, visit->target->libc.dladdr, 0, visit->stack) ? CALL_LEAVES_SYSCALL : CALL_LOST;
    while (stop != CALL_RETURNED && stop != CALL_LOST) {
        stop = call_advance(&call, deadline);
        if (stop == CALL_OVERDUE) {
            tracee_interrupt(&visit->tracee);
            deadline = g_get_monotonic_time() + LOCK_PATIENCE_US / 10;
        } else if (stop == CALL_LEAVES_SYSCALL && registers_syscall_number(&call.registers) == SYS_futex &&
                   registers_syscall_was_interrupted(&call.registers)) {
            break;
        }
    }
    call_end(&call);
    return stop == CALL_RETURNED;
}

static enum attempt borrow(struct visit *visit, struct error *error)
{
    struct error ignored;
    if (!borrow_begin(&visit->thread, &visit->tracee, &visit->target->libc.code, &ignored)) {
        tracee_release(&visit->tracee);
        return ATTEMPT_BUSY;
    }
    struct syscall_request request = {
        SYS_mmap, {0, CALL_STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX}};
    long address;
    bool has_run = borrow_syscall(&visit->thread, &request, &address, NULL);
    visit->stack = has_run && address > 0 ? (uint64_t)address : 0;
    if (visit->stack && loader_is_free(visit))
        return ATTEMPT_MADE;
    visit_end(visit);
    if (!has_run || address > 0)
        return ATTEMPT_LOCKED;
    error_set(error, "process %d has no memory to spare; raise its limit with prlimit --as",
              visit->target->pid);
    return ATTEMPT_FAILED;
}

/* If we die, sigreturn ends a restart_syscall with EINTR. From glibc 2.41 on, the code does not show which
 * call to start in its place. */
static bool needs_us_to_resume(const struct tracee *tracee)
{
    struct thread_registers registers = tracee->registers;
    registers_recall_restarted_syscall(tracee->tid, &registers);
    return registers_syscall_number(&registers) == SYS_restart_syscall;
}

static enum attempt try_thread(struct visit *visit, pid_t tid, struct error *error)
{
    if (!visit_stop_thread(visit->target, tid, &visit->tracee, error))
        return error->message[0] ? ATTEMPT_FAILED : ATTEMPT_BUSY;
    visit->began = g_get_monotonic_time();
    struct thread_rest rest = rest_of(visit->target, &visit->tracee);
    if (rest.is_at_rest && rest.has_own_stack && !(visit->is_choosy && needs_us_to_resume(&visit->tracee)))
        return borrow(visit, error);
    tracee_release(&visit->tracee);
    target_note_pause(visit->target, visit->began);
    return ATTEMPT_BUSY;
}

/* Sleepers come first, as they lose no time by it, and the main thread last, as it often serves requests. */
static enum attempt try_each_thread(struct visit *visit, bool wants_sleeper, struct error *error)
{
    g_autoptr(GArray) threads = proc_threads(visit->target->pid);
    enum attempt attempt = ATTEMPT_BUSY;
    bool has_thread = false;
    for (unsigned i = threads->len; attempt == ATTEMPT_BUSY && i-- > 0;) {
        pid_t tid = g_array_index(threads, pid_t, i);
        char state = proc_state(tid);
        has_thread |= state && state != 'Z';
        if (state == 'S' || (!wants_sleeper && state != 'D' && state != 'Z'))
            attempt = try_thread(visit, tid, error);
    }
    if (has_thread)
        return attempt;
    error_set(error, "process %d has ended", visit->target->pid);
    return ATTEMPT_FAILED;
}

/* The threads of a stopped process never release what they hold. */
static bool may_borrow_while_stopped(struct target *target, struct error *error)
{
    g_autoptr(GArray) threads = proc_threads(target->pid);
    bool is_safe = true, has_lender = false;
    for (unsigned i = 0; is_safe && i < threads->len; i++) {
        struct tracee tracee;
        if (!visit_stop_thread(target, g_array_index(threads, pid_t, i), &tracee, error))
            continue;
        struct thread_rest rest = rest_of(target, &tracee);
        is_safe = rest.is_at_rest || rest.is_waiting;
        has_lender |= rest.is_at_rest;
        tracee_release(&tracee);
    }
    return (is_safe && has_lender) ||
           error_set(error, "process %d was stopped inside the C library; let it go on with kill -CONT %d",
                     target->pid, target->pid);
}

bool visit_begin(struct visit *visit, struct target *target, struct error *error)
{
    *visit = (struct visit){.target = target};
    int64_t deadline = g_get_monotonic_time() + VISIT_PATIENCE_US;
    bool was_locked = false;
    for (unsigned round = 0; g_get_monotonic_time() < deadline; round++) {
        if (round % ROUNDS_BETWEEN_REFRESHES == 0)
            rest_prepare(target);
        if (proc_state(target->tid) == 'T' && !may_borrow_while_stopped(target, error))
            return false;
        visit->is_choosy = round < CHOOSY_ROUNDS;
        enum attempt attempt = try_each_thread(visit, round == 0, error);
        if (attempt == ATTEMPT_MADE || attempt == ATTEMPT_FAILED)
            return attempt == ATTEMPT_MADE;
        was_locked |= attempt == ATTEMPT_LOCKED;
        g_usleep(attempt == ATTEMPT_LOCKED ? LOCKED_PAUSE_US : ROUND_PAUSE_US);
    }
    return error_set(error, "process %d gave no safe moment in %d s, as %s; try again later", target->pid,
                     VISIT_PATIENCE_US / G_USEC_PER_SEC,
                     was_locked ? "it was loading a library"
                                : "each thread stayed inside the C library, a signal handler or a coroutine");
}

void visit_end(struct visit *visit)
{
    long result;
    if (visit->tracee.state == TRACEE_STOPPED && visit->stack)
        borrow_syscall(&visit->thread, &(struct syscall_request){SYS_munmap, {visit->stack, CALL_STACK_SIZE}},
                       &result, NULL);
    if (visit->tracee.state == TRACEE_STOPPED)
        borrow_end(&visit->thread);
    borrow_abandon(&visit->thread);
    tracee_release(&visit->tracee);
    target_note_pause(visit->target, visit->began);
}

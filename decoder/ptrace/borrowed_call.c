#include "decoder/ptrace/borrowed_call.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "decoder/ptrace/proc_files.h"

enum { STACK_ALIGNMENT = 16 };

/* Signal 33 stays open. setuid in another thread waits for its handler, with a lock that dlopen needs. */
static const uint64_t blocked_signals = ~(UINT64_C(1) << 32);

static pid_t tid_of(const struct borrowed_call *call)
{
    return call->thread->tracee->tid;
}

uint64_t call_push(struct borrowed_call *call, const void *bytes, size_t size)
{
    call->stack_top = (call->stack_top - size) & -(uint64_t)STACK_ALIGNMENT;
    return proc_write(tid_of(call), call->stack_top, bytes, size) ? call->stack_top : 0;
}

/* Returns a frame that puts the variable back, and goes on to the frame `next`. */
static uint64_t push_restorer(struct borrowed_call *call, struct kept_variable *variable, uint64_t next)
{
    variable->value = 0;
    if (!proc_read(tid_of(call), variable->address, &variable->value, variable->size))
        return 0;
    uint64_t copy = call_push(call, &variable->value, sizeof variable->value), address = call->stack_top;
    struct thread_registers registers = call->thread->tracee->registers;
    registers_prepare_call(&registers, &call->thread->code, call->bcopy, next,
                           (const uint64_t[]){copy, variable->address, variable->size});
    g_autoptr(GBytes) frame =
        registers_signal_frame(&registers, NULL, blocked_signals, call->thread->code.sigreturn, &address);
    call->stack_top = address;
    return proc_write(tid_of(call), address, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame)) ? address
                                                                                                     : 0;
}

bool call_begin(struct borrowed_call *call, uint64_t function, uint64_t first, uint64_t second)
{
    pid_t tid = tid_of(call);
    call->return_frame = call->thread->frame;
    for (size_t i = 0; i < CALL_KEPT_COUNT && call->return_frame; i++)
        call->return_frame = push_restorer(call, &call->kept[i], call->return_frame);
    /* A frame is aligned as the stack is before a call, so a return address on the stack goes below it. */
    uint64_t plain_return = registers_plain_return(call->thread->code.syscall_and_return), zero = 0;
    uint64_t stack_pointer = call->return_frame - RETURN_ADDRESS_SIZE;
    call->registers = call->thread->tracee->registers;
    registers_prepare_call(&call->registers, &call->thread->code, function, stack_pointer,
                           (const uint64_t[]){first, second, 0});
    if (!call->return_frame || !proc_write(tid, stack_pointer, &plain_return, RETURN_ADDRESS_SIZE) ||
        !(call->vectors = registers_get_vectors(tid)) || !registers_set(tid, &call->registers))
        return false;
    ptrace(PTRACE_SETSIGMASK, tid, sizeof blocked_signals, &blocked_signals);
    for (size_t i = 0; i < CALL_KEPT_COUNT; i++)
        proc_write(tid, call->kept[i].address, &zero, call->kept[i].size);
    return true;
}

static void resume(struct borrowed_call *call, enum __ptrace_request how, int signal)
{
    ptrace(how, tid_of(call), NULL, (long)signal);
    call->thread->tracee->state = TRACEE_RUNNING;
}

static int signal_of(int status)
{
    return status >> 16 ? 0 : WSTOPSIG(status);
}

static bool is_returning(const struct borrowed_call *call)
{
    return registers_syscall_number(&call->registers) == SYS_rt_sigreturn &&
           registers_stack_pointer(&call->registers) == call->return_frame + RETURN_ADDRESS_SIZE;
}

/* A real sigreturn would make the kernel forget how long an interrupted sleep has left. A seccomp filter
 * would see a call that is only cancelled, so a harmless one takes its place. */
static void skip_sigreturn(struct borrowed_call *call)
{
    for (size_t i = 0; i < CALL_KEPT_COUNT; i++) {
        uint64_t left = 0;
        proc_read(tid_of(call), call->kept[i].address, &left, call->kept[i].size);
        proc_write(tid_of(call), call->kept[i].address, &call->kept[i].value, call->kept[i].size);
        call->kept[i].value = left;
        call->kept[i].size = 0;
    }
    registers_prepare_call(&call->registers, &call->thread->code,
                           registers_plain_return(call->thread->code.syscall_and_return), call->thread->frame,
                           (const uint64_t[]){0, 0, 0});
    registers_replace_syscall(&call->registers, &(struct syscall_request){.number = SYS_getpid});
    registers_set(tid_of(call), &call->registers);
}

enum call_stop call_advance(struct borrowed_call *call, int64_t deadline)
{
    struct tracee *tracee = call->thread->tracee;
    if (tracee->state == TRACEE_STOPPED)
        resume(call, PTRACE_SYSCALL, 0);
    int status;
    while (tracee_await_status(tracee, deadline, &status)) {
        if (WSTOPSIG(status) != TRACEE_SYSCALL_STOP) {
            resume(call, PTRACE_SYSCALL, signal_of(status));
            continue;
        }
        tracee->state = TRACEE_STOPPED;
        struct __ptrace_syscall_info stop;
        if (!registers_get(tracee->tid, &call->registers) ||
            ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof stop, &stop) <= 0)
            return CALL_LOST;
        if (stop.op != PTRACE_SYSCALL_INFO_ENTRY)
            return CALL_LEAVES_SYSCALL;
        if (!is_returning(call))
            return CALL_ENTERS_SYSCALL;
        skip_sigreturn(call);
        return call_advance(call, INT64_MAX) == CALL_LEAVES_SYSCALL ? CALL_RETURNED : CALL_LOST;
    }
    return tracee->state == TRACEE_RUNNING ? CALL_OVERDUE : CALL_LOST;
}

void call_let_run(struct borrowed_call *call)
{
    resume(call, PTRACE_CONT, 0);
}

bool call_is_alive(struct borrowed_call *call)
{
    for (int status; tracee_await_status(call->thread->tracee, 0, &status);)
        resume(call, PTRACE_CONT, signal_of(status));
    return call->thread->tracee->state == TRACEE_RUNNING;
}

bool call_catch(struct borrowed_call *call, int64_t deadline)
{
    struct tracee *tracee = call->thread->tracee, own = *tracee;
    tracee_interrupt(&own);
    tracee_await_stop(&own, deadline);
    tracee->state = own.state;
    return tracee->state == TRACEE_STOPPED;
}

void call_end(struct borrowed_call *call)
{
    if (call->vectors && call->thread->tracee->state == TRACEE_STOPPED) {
        for (size_t i = 0; i < CALL_KEPT_COUNT; i++)
            proc_write(tid_of(call), call->kept[i].address, &call->kept[i].value, call->kept[i].size);
        registers_set_vectors(tid_of(call), call->vectors);
    }
    g_clear_pointer(&call->vectors, g_bytes_unref);
}

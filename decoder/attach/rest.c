#include "decoder/attach/rest.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#include "decoder/attach/stack_reader.h"
#include "decoder/ptrace/borrowed_thread.h"

enum {
    STARTING_FRAMES = 2 /* the C library's, below main or a thread's function */
};

enum frame_owner {
    OWNER_PROGRAM,
    OWNER_C_LIBRARY,
    OWNER_RECORDER,
    OWNER_LOCKER /* the loader or an allocator */
};

void rest_prepare(struct target *target)
{
    if (target->stacks)
        stack_reader_refresh(target->stacks);
    else
        target->stacks = stack_reader_new(target->tid);
}

static enum frame_owner owner_of(const struct target *target, uint64_t module)
{
    if (!module)
        return OWNER_PROGRAM;
    if (module == stack_reader_module_at(target->stacks, target->in_c_library))
        return OWNER_C_LIBRARY;
    if (module == stack_reader_module_at(target->stacks, target->in_recorder))
        return OWNER_RECORDER;
    bool takes_locks = module == stack_reader_module_at(target->stacks, target->in_loader);
    for (unsigned i = 0; i < target->in_allocators->len; i++)
        takes_locks |= module == stack_reader_module_at(target->stacks,
                                                        g_array_index(target->in_allocators, uint64_t, i));
    return takes_locks ? OWNER_LOCKER : OWNER_PROGRAM;
}

/* The C library waits for its own locks with FUTEX_WAIT, and for conditions, semaphores and threads with
 * FUTEX_WAIT_BITSET. A wait that the program makes itself is for nothing of the C library's. */
static bool is_waiting(const struct target *target, const struct thread_registers *registers)
{
    if (!registers_syscall_was_interrupted(registers))
        return false;
    uint64_t pc = registers_pc(registers);
    return registers_syscall_number(registers) != SYS_futex ||
           (registers_syscall_argument(registers, 1) & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
           code_span_holds(target->libc.syscall, pc) ||
           owner_of(target, stack_reader_module_at(target->stacks, pc)) != OWNER_C_LIBRARY;
}

/* Calls that a busy server makes all the time, and that the allocator and the loader never make. */
static bool is_serving(const struct thread_registers *registers)
{
    static const long calls[] = {POLLING_SYSCALLS, SYS_recvfrom, SYS_recvmsg,  SYS_sendto, SYS_sendmsg,
                                 SYS_accept4,      SYS_readv,    SYS_pwrite64, SYS_write,  SYS_writev};
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (registers_syscall_number(registers) == calls[i])
            return true;
    return false;
}

/* The first frame from `first` on that is not the C library's, or is the return from a signal's handler. */
static unsigned skip_c_library(const struct target *target, const struct read_stack *stack, unsigned first)
{
    while (first < stack->count && owner_of(target, stack->frames[first].module) == OWNER_C_LIBRARY &&
           stack->frames[first].pc != target->libc.code.sigreturn)
        first++;
    return first;
}

static bool is_in_plain_call(const struct target *target, uint64_t pc)
{
    for (size_t i = 0; i < PLAIN_CALL_COUNT; i++)
        if (code_span_holds(target->libc.plain_calls[i], pc))
            return true;
    return false;
}

/* Whether the C library has called back into other code, as for an exit handler or a fork's. Its frames at
 * the bottom, with at most _start below them, do not count. Nor does a signal that interrupted nothing of
 * consequence: PostgreSQL forks in a handler, which its children never leave. */
static bool is_in_callback(const struct target *target, const struct read_stack *stack, unsigned first)
{
    unsigned end = stack->count;
    if (end > first + 1 && owner_of(target, stack->frames[end - 1].module) == OWNER_PROGRAM)
        end--;
    for (unsigned i = 0; i < STARTING_FRAMES && end > first; i++)
        end -= owner_of(target, stack->frames[end - 1].module) == OWNER_C_LIBRARY;
    for (unsigned i = first; i < end; i++) {
        if (owner_of(target, stack->frames[i].module) != OWNER_C_LIBRARY)
            continue;
        if (stack->frames[i].pc != target->libc.code.sigreturn)
            return true;
        unsigned last = skip_c_library(target, stack, i + 1) - 1;
        if (last == i ? target->executable_has_allocator : !is_in_plain_call(target, stack->frames[last].pc))
            return true;
        i = last;
    }
    return false;
}

/* Makes the recorder's frames that only pass a call through count as the program's. */
static void disown_passing_frames(const struct target *target, struct read_stack *stack)
{
    bool is_passing = false;
    for (struct read_frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
        is_passing = owner_of(target, frame->module) == OWNER_RECORDER && !frame->is_interrupted &&
                     (is_passing || code_span_holds(target->passing, frame->pc));
        if (is_passing)
            frame->module = 0;
    }
}

/* Its code may be the vDSO's. */
static void give_sigreturn_to_c_library(const struct target *target, struct read_stack *stack)
{
    for (struct read_frame *frame = stack->frames; frame < stack->frames + stack->count; frame++)
        if (frame->pc == target->libc.code.sigreturn)
            frame->module = stack_reader_module_at(target->stacks, target->in_c_library);
}

struct thread_rest rest_of(const struct target *target, const struct tracee *tracee)
{
    const struct thread_registers *registers = &tracee->registers;
    struct read_stack stack;
    stack_reader_read(target->stacks, tracee->tid, &stack);
    give_sigreturn_to_c_library(target, &stack);
    disown_passing_frames(target, &stack);
    struct thread_rest rest = {.is_waiting = is_waiting(target, registers),
                               .has_own_stack =
                                   borrow_has_own_stack(stack_reader_mappings(target->stacks), registers)};
    unsigned first = skip_c_library(target, &stack, 0);
    bool is_between_calls = rest.is_waiting || is_serving(registers), is_at_work = false, has_hook = false;
    for (unsigned i = first; i < stack.count; i++) {
        enum frame_owner owner = owner_of(target, stack.frames[i].module);
        rest.has_unknown_code |= !stack.frames[i].module;
        has_hook |= owner == OWNER_RECORDER;
        is_at_work |= owner == OWNER_LOCKER ||
                      (owner == OWNER_RECORDER && (stack.frames[i].is_interrupted || !rest.is_waiting));
    }
    /* An allocator inside the executable cannot be told from the rest of it. */
    rest.is_at_rest = stack.count > 0 && !is_at_work && !is_in_callback(target, &stack, first) &&
                      (is_between_calls || (first == 0 && !target->executable_has_allocator));
    rest.is_in_recorder = !stack.count || (has_hook && !rest.is_at_rest);
    /* One that has not reached its function yet holds nothing either. */
    rest.is_waiting |=
        first == stack.count && first <= STARTING_FRAMES && registers_syscall_number(registers) != SYS_futex;
    return rest;
}

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "decoder/ptrace/proc_files.h"
#include "decoder/ptrace/registers.h"
#include "thread_record.h"
#include "traced_thread.h"

enum {
    SYSCALL_SIZE = 2,
    LOAD_OF_EAX = 0xb8,
    LOAD_OF_EAX_SIZE = 5,
    FLAGS_THAT_CALLS_CLEAR = 1 << 8 | 1 << 10 | 1 << 18, /* trap, direction and alignment check */

    XSAVE_LEAF = 0xd,
    XSAVE_ALIGNMENT = 64,
    XSAVE_SOFTWARE_OFFSET = 464,
    XSAVE_HEADER_OFFSET = 512,
    XSAVE_MIN_SIZE = 576,
    XSAVE_MAX_SIZE = 1 << 15,
    XSAVE_LEGACY_FEATURES = 3,
};

const struct span syscall_and_return_code = {(uint8_t *)"\x0f\x05\xc3", 3};
const struct span sigreturn_code = {(uint8_t *)"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9};

bool registers_get(pid_t tid, struct thread_registers *registers)
{
    return ptrace(PTRACE_GETREGS, tid, NULL, &registers->general) == 0;
}

bool registers_set(pid_t tid, const struct thread_registers *registers)
{
    return ptrace(PTRACE_SETREGS, tid, NULL, &registers->general) == 0;
}

struct sleep_note registers_note_sleep(pid_t tid)
{
    (void)tid;
    return (struct sleep_note){0};
}

void registers_interpret_stop(pid_t tid, struct thread_registers *registers, struct sleep_note note,
                              bool may_restart)
{
    (void)note;
    if (may_restart && traced_undo_interruption(NULL, tid, &registers->general))
        registers_set(tid, registers);
}

/* The kernel decides on a restart from the registers alone, after the stop. */
void registers_prepare_return(struct thread_registers *registers)
{
    (void)registers;
}

bool registers_restart_ignores_handlers(const struct thread_registers *registers)
{
    (void)registers;
    return false;
}

bool registers_fit_signal_frame(pid_t tid, GBytes *vectors)
{
    (void)tid, (void)vectors;
    return true;
}

GBytes *registers_get_vectors(pid_t tid)
{
    g_autofree void *state = g_malloc(XSAVE_MAX_SIZE);
    struct iovec part = {state, XSAVE_MAX_SIZE};
    if (ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &part) != 0 &&
        ptrace(PTRACE_GETREGSET, tid, NT_PRFPREG, &part) != 0)
        return NULL;
    return g_bytes_new(state, part.iov_len);
}

uint64_t registers_pc(const struct thread_registers *registers)
{
    return registers->general.rip;
}

uint64_t registers_stack_pointer(const struct thread_registers *registers)
{
    return registers->general.rsp;
}

uint64_t registers_thread_pointer(const struct thread_registers *registers)
{
    return registers->general.fs_base;
}

void registers_set_pc(struct thread_registers *registers, uint64_t pc)
{
    registers->general.rip = pc;
}

long registers_syscall_number(const struct thread_registers *registers)
{
    return MAX((long)registers->general.orig_rax, -1);
}

long registers_syscall_result(const struct thread_registers *registers)
{
    return (long)registers->general.rax;
}

void registers_set_syscall_result(struct thread_registers *registers, long result)
{
    registers->general.rax = (uint64_t)result;
}

static void set_arguments(struct user_regs_struct *general, const struct syscall_request *request)
{
    general->rdi = request->arguments[0];
    general->rsi = request->arguments[1];
    general->rdx = request->arguments[2];
    general->r10 = request->arguments[3];
    general->r8 = request->arguments[4];
    general->r9 = request->arguments[5];
}

void registers_prepare_syscall(struct thread_registers *registers, const struct borrowed_code *code,
                               uint64_t frame, const struct syscall_request *request)
{
    struct user_regs_struct *general = &registers->general;
    general->rip = code->syscall_and_return;
    general->rsp = frame;
    general->orig_rax = UINT64_MAX; /* or the kernel would restart the call that was interrupted */
    general->rax = (uint64_t)request->number;
    set_arguments(general, request);
}

void registers_replace_syscall(struct thread_registers *registers, const struct syscall_request *request)
{
    registers->general.orig_rax = (uint64_t)request->number;
    set_arguments(&registers->general, request);
}

void registers_prepare_call(struct thread_registers *registers, const struct borrowed_code *code,
                            uint64_t function, uint64_t frame, const uint64_t arguments[3])
{
    struct syscall_request same_registers = {0, {arguments[0], arguments[1], arguments[2]}};
    registers_prepare_syscall(registers, code, frame, &same_registers);
    registers->general.rip = function;
    registers->general.eflags &= ~(uint64_t)FLAGS_THAT_CALLS_CLEAR;
}

uint64_t registers_plain_return(uint64_t syscall_and_return)
{
    return syscall_and_return + SYSCALL_SIZE;
}

bool registers_syscall_was_interrupted(const struct thread_registers *registers)
{
    long error = -registers_syscall_result(registers);
    return registers_syscall_number(registers) >= 0 &&
           (error == EINTR || (error >= FIRST_RESTART_ERROR && error <= LAST_RESTART_ERROR));
}

uint64_t registers_syscall_argument(const struct thread_registers *registers, unsigned index)
{
    const struct user_regs_struct *general = &registers->general;
    return (const uint64_t[]){general->rdi, general->rsi, general->rdx,
                              general->r10, general->r8,  general->r9}[index];
}

bool registers_set_vectors(pid_t tid, GBytes *vectors)
{
    struct iovec part = {(void *)g_bytes_get_data(vectors, NULL), g_bytes_get_size(vectors)};
    return ptrace(PTRACE_SETREGSET, tid, part.iov_len < XSAVE_MIN_SIZE ? NT_PRFPREG : NT_X86_XSTATE, &part) ==
           0;
}

int64_t registers_thread_variable_offset(uint64_t block_offset, uint64_t symbol_value)
{
    return (int64_t)(symbol_value - block_offset);
}

bool registers_is_control_block(pid_t tid, uint64_t address, const uint64_t words[CONTROL_BLOCK_HEAD_WORDS])
{
    (void)tid;
    return thread_record_is_mark(words, address);
}

void registers_recall_restarted_syscall(pid_t tid, struct thread_registers *registers)
{
    static const uint8_t timed_waits[] = {SYS_poll, SYS_nanosleep, SYS_futex, SYS_clock_nanosleep};
    uint8_t code[32];
    if (registers_syscall_number(registers) != SYS_restart_syscall ||
        !proc_read(tid, registers->general.rip - sizeof code, code, sizeof code))
        return;
    for (size_t at = 0; at + LOAD_OF_EAX_SIZE <= sizeof code; at++)
        for (size_t i = 0; i < sizeof timed_waits; i++)
            if (memcmp(code + at, (uint8_t[LOAD_OF_EAX_SIZE]){LOAD_OF_EAX, timed_waits[i]},
                       LOAD_OF_EAX_SIZE) == 0)
                registers->general.orig_rax = timed_waits[i];
}

static struct sigcontext context_of(const struct thread_registers *registers)
{
    const struct user_regs_struct *from = &registers->general;
    struct sigcontext context = {
#define SAME(name) .name = from->name
        SAME(r8),
        SAME(r9),
        SAME(r10),
        SAME(r11),
        SAME(r12),
        SAME(r13),
        SAME(r14),
        SAME(r15),
        SAME(rdi),
        SAME(rsi),
        SAME(rbp),
        SAME(rbx),
        SAME(rdx),
        SAME(rax),
        SAME(rcx),
        SAME(rsp),
        SAME(eflags),
        SAME(rip),
#undef SAME
        .cs = (unsigned short)from->cs,
    };
    long error = -registers_syscall_result(registers);
    if (registers_syscall_number(registers) >= 0 && error >= FIRST_RESTART_ERROR &&
        error <= LAST_RESTART_ERROR) {
        context.rax = from->orig_rax;
        context.rip -= SYSCALL_SIZE;
    }
    return context;
}

/* ptrace gives room for every feature, but sigreturn takes no more than the thread may use. */
static uint32_t xsave_size_of(uint64_t features)
{
    uint32_t total = XSAVE_MIN_SIZE;
    for (unsigned feature = 2; feature < 64; feature++) {
        unsigned size, offset, flags, unused;
        if (features >> feature & 1 &&
            __get_cpuid_count(XSAVE_LEAF, feature, &size, &offset, &flags, &unused))
            total = MAX(total, offset + size);
    }
    return total;
}

/* The state with the two marks by which sigreturn knows that there is more than the legacy part. */
static GByteArray *vectors_for_frame(GBytes *vectors)
{
    GByteArray *state = g_bytes_unref_to_array(g_bytes_ref(vectors));
    if (state->len < XSAVE_MIN_SIZE)
        return state;
    uint64_t features;
    memcpy(&features, state->data + XSAVE_HEADER_OFFSET, sizeof features);
    uint32_t size = xsave_size_of(features), end_mark = FP_XSTATE_MAGIC2;
    struct _fpx_sw_bytes description = {.magic1 = FP_XSTATE_MAGIC1,
                                        .extended_size = size + sizeof end_mark,
                                        .xstate_bv = features | XSAVE_LEGACY_FEATURES,
                                        .xstate_size = size};
    memcpy(state->data + XSAVE_SOFTWARE_OFFSET, &description, sizeof description);
    return g_byte_array_append(g_byte_array_set_size(state, size), (uint8_t *)&end_mark, sizeof end_mark);
}

GBytes *registers_signal_frame(const struct thread_registers *registers, GBytes *vectors,
                               uint64_t signal_mask, uint64_t sigreturn, uint64_t *address)
{
    struct __attribute__((aligned(XSAVE_ALIGNMENT))) {
        uint64_t return_address, flags, link;
        stack_t signal_stack;
        struct sigcontext context;
        uint64_t signal_mask;
    } frame = {
        .return_address = sigreturn,
        .signal_stack.ss_flags = SS_ONSTACK | SS_DISABLE, /* invalid, so the thread keeps the one it has */
        .context = context_of(registers),
        .signal_mask = signal_mask,
    };
    GByteArray *bytes = vectors ? vectors_for_frame(vectors) : g_byte_array_new();
    uint64_t vectors_address = (*address - bytes->len) & -(uint64_t)XSAVE_ALIGNMENT;
    frame.context.__fpstate_word = vectors ? vectors_address : 0;
    *address = vectors_address - sizeof frame;
    return g_byte_array_free_to_bytes(g_byte_array_prepend(bytes, (uint8_t *)&frame, sizeof frame));
}

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "decoder/ptrace/proc_files.h"
#include "decoder/ptrace/registers.h"

enum {
    BRANCH_TYPE = 3 << 10, /* in the state: the next instruction must be a landing pad */
    DTV_ENTRY_SIZE = 16,
    LARGEST_TLS_ALIGNMENT = 1 << 16
};

/* svc #0; ret. And in the vDSO: mov x8, #139; svc #0. */
const struct span syscall_and_return_code = {(uint8_t *)"\x01\0\0\xd4\xc0\x03\x5f\xd6", 8};
const struct span sigreturn_code = {(uint8_t *)"\x68\x11\x80\xd2\x01\0\0\xd4", 8};

static bool transfer(enum __ptrace_request how, pid_t tid, long set, const void *bytes, size_t size)
{
    return ptrace(how, tid, set, &(struct iovec){(void *)bytes, size}) == 0;
}

bool registers_get(pid_t tid, struct thread_registers *registers)
{
    *registers = (struct thread_registers){0};
    if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &registers->general, sizeof registers->general) ||
        !transfer(PTRACE_GETREGSET, tid, NT_ARM_TLS, &registers->thread_pointer, sizeof(uint64_t)) ||
        !transfer(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &registers->kernel_number, sizeof(int)))
        return false;
    registers->number = registers->kernel_number;
    registers->first_argument = registers->general.regs[0];
    return true;
}

/* At the entry or exit of a system call, the kernel ignores a new x7. */
bool registers_set(pid_t tid, const struct thread_registers *registers)
{
    return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &registers->general, sizeof registers->general) &&
           transfer(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &registers->kernel_number, sizeof(int));
}

uint64_t registers_pc(const struct thread_registers *registers)
{
    return registers->general.pc + (registers->is_rewound ? INSTRUCTION_SIZE : 0);
}

void registers_set_pc(struct thread_registers *registers, uint64_t pc)
{
    if (pc == registers_pc(registers))
        return;
    registers->general.pc = pc - (registers->is_rewound ? INSTRUCTION_SIZE : 0);
    registers->general.pstate &= ~(uint64_t)BRANCH_TYPE;
}

uint64_t registers_stack_pointer(const struct thread_registers *registers)
{
    return registers->general.sp;
}

uint64_t registers_thread_pointer(const struct thread_registers *registers)
{
    return registers->thread_pointer;
}

long registers_syscall_number(const struct thread_registers *registers)
{
    return MAX(registers->number, -1);
}

uint64_t registers_syscall_argument(const struct thread_registers *registers, unsigned index)
{
    return index ? registers->general.regs[index] : registers->first_argument;
}

long registers_syscall_result(const struct thread_registers *registers)
{
    return registers->is_rewound ? -RESTART_UNLESS_HANDLED : (long)registers->general.regs[0];
}

void registers_set_syscall_result(struct thread_registers *registers, long result)
{
    registers->general.regs[0] = (uint64_t)result;
}

bool registers_syscall_was_interrupted(const struct thread_registers *registers)
{
    long error = -registers_syscall_result(registers);
    return registers->number >= 0 &&
           (error == EINTR || (error >= FIRST_RESTART_ERROR && error <= LAST_RESTART_ERROR));
}

static void set_arguments(struct thread_registers *registers, const struct syscall_request *request)
{
    for (unsigned i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        registers->general.regs[i] = request->arguments[i];
}

void registers_replace_syscall(struct thread_registers *registers, const struct syscall_request *request)
{
    registers->kernel_number = registers->number = (int)request->number;
    set_arguments(registers, request);
}

void registers_prepare_syscall(struct thread_registers *registers, const struct borrowed_code *code,
                               uint64_t frame, const struct syscall_request *request)
{
    *registers = (struct thread_registers){.general = registers->general,
                                           .thread_pointer = registers->thread_pointer,
                                           .kernel_number = -1,
                                           .number = -1};
    registers->general.pc = code->syscall_and_return;
    registers->general.pstate &= ~(uint64_t)BRANCH_TYPE;
    registers->general.sp = frame;
    registers->general.regs[LINK_REGISTER] = code->sigreturn;
    registers->general.regs[NUMBER_REGISTER] = (uint64_t)request->number;
    set_arguments(registers, request);
}

void registers_prepare_call(struct thread_registers *registers, const struct borrowed_code *code,
                            uint64_t function, uint64_t frame, const uint64_t arguments[3])
{
    struct syscall_request same_registers = {0, {arguments[0], arguments[1], arguments[2]}};
    registers_prepare_syscall(registers, code, frame, &same_registers);
    registers->general.pc = function;
}

uint64_t registers_plain_return(uint64_t syscall_and_return)
{
    return syscall_and_return + INSTRUCTION_SIZE;
}

int64_t registers_thread_variable_offset(uint64_t block_offset, uint64_t symbol_value)
{
    return (int64_t)(block_offset + symbol_value);
}

/* It starts with the DTV, whose first module has its variables right after the block. */
bool registers_is_control_block(pid_t tid, uint64_t address, const uint64_t words[CONTROL_BLOCK_HEAD_WORDS])
{
    uint64_t variables;
    return words[0] && proc_read(tid, words[0] + DTV_ENTRY_SIZE, &variables, sizeof variables) &&
           variables > address && variables - address <= LARGEST_TLS_ALIGNMENT;
}

/* The registers that unwinding follows, by their DWARF numbers in the x86-64 psABI. */
#ifndef RECORDER_ARCH_X86_64_DWARF_REGISTERS_H
#define RECORDER_ARCH_X86_64_DWARF_REGISTERS_H

#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

enum { DWARF_FRAME_POINTER = 6, DWARF_STACK_POINTER = 7, DWARF_PROGRAM_COUNTER = 16, DWARF_REGISTER_COUNT };

/* Where the kernel has saved a register, in bytes from the stack pointer with which a handler returns. */
static inline size_t dwarf_register_in_signal_frame(unsigned number)
{
    static const uint8_t positions[DWARF_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return offsetof(ucontext_t, uc_mcontext.gregs) + positions[number] * sizeof(greg_t);
}

/* Stores the program counter and the registers that a call preserves, as the function that this is inlined in
 * has them. Returns a bit for each. */
static inline __attribute__((always_inline)) uint32_t
dwarf_registers_capture(uintptr_t (*values)[DWARF_REGISTER_COUNT])
{
    __asm__ volatile("lea 0(%%rip), %%rax\n\t"
                     "mov %%rax, 8*16(%1)\n\t"
                     "mov %%rbx, 8*3(%1)\n\t"
                     "mov %%rbp, 8*6(%1)\n\t"
                     "mov %%rsp, 8*7(%1)\n\t"
                     "mov %%r12, 8*12(%1)\n\t"
                     "mov %%r13, 8*13(%1)\n\t"
                     "mov %%r14, 8*14(%1)\n\t"
                     "mov %%r15, 8*15(%1)"
                     : "=m"(*values)
                     : "r"(values)
                     : "rax");
    return 1 << 3 | 1 << DWARF_FRAME_POINTER | 1 << DWARF_STACK_POINTER | 0xf << 12 |
           1 << DWARF_PROGRAM_COUNTER;
}

#endif

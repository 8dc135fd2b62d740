/* The registers that unwinding follows, by their DWARF numbers for the Arm 64-bit architecture. */
#ifndef RECORDER_ARCH_AARCH64_DWARF_REGISTERS_H
#define RECORDER_ARCH_AARCH64_DWARF_REGISTERS_H

#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

enum {
    DWARF_FRAME_POINTER = 29,
    DWARF_LINK_REGISTER = 30,
    DWARF_STACK_POINTER = 31,
    DWARF_PROGRAM_COUNTER = 32,
    DWARF_REGISTER_COUNT
};

/* Where the kernel has saved a register, in bytes from the stack pointer with which a handler returns. It
 * keeps them in DWARF's order. */
static inline size_t dwarf_register_in_signal_frame(unsigned number)
{
    return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + number * sizeof(uint64_t);
}

/* Stores the program counter, the link register and the registers that a call preserves, as the function that
 * this is inlined in has them. Returns a bit for each. */
static inline __attribute__((always_inline)) uint64_t
dwarf_registers_capture(uintptr_t (*values)[DWARF_REGISTER_COUNT])
{
    __asm__ volatile("adr x17, .\n\t"
                     "mov x16, sp\n\t"
                     "stp x19, x20, [%1, #8*19]\n\t"
                     "stp x21, x22, [%1, #8*21]\n\t"
                     "stp x23, x24, [%1, #8*23]\n\t"
                     "stp x25, x26, [%1, #8*25]\n\t"
                     "stp x27, x28, [%1, #8*27]\n\t"
                     "stp x29, x30, [%1, #8*29]\n\t"
                     "stp x16, x17, [%1, #8*31]"
                     : "+m"(*values)
                     : "r"(values)
                     : "x16", "x17");
    return (UINT64_C(1) << DWARF_REGISTER_COUNT) - (UINT64_C(1) << 19);
}

#endif

/* The few A64 instructions that we must recognise or write. Each is one aligned word. */
#ifndef RECORDER_ARCH_AARCH64_A64_H
#define RECORDER_ARCH_AARCH64_A64_H

#include <stdbool.h>
#include <stdint.h>

#define A64_NOP UINT32_C(0xd503201f)
#define A64_PACIASP UINT32_C(0xd503233f)
#define A64_PACIBSP UINT32_C(0xd503237f)
#define A64_AUTIASP UINT32_C(0xd50323bf)
#define A64_AUTIBSP UINT32_C(0xd50323ff)

enum { A64_SIZE = 4, A64_SCRATCH = 16, A64_LINK = 30, A64_ZERO = 31 };

static inline int64_t a64_signed(uint32_t instruction, unsigned low, unsigned width)
{
    return (int64_t)((uint64_t)instruction << (64 - low - width)) >> (64 - width);
}

static inline unsigned a64_destination(uint32_t instruction)
{
    return instruction & 31;
}

static inline unsigned a64_source(uint32_t instruction)
{
    return instruction >> 5 & 31;
}

/* For adrp, whatever the size of the kernel's pages. */
static inline uint64_t a64_page(uint64_t address)
{
    return address & ~UINT64_C(0xfff);
}

/* b */
static inline bool a64_is_jump(uint32_t instruction)
{
    return (instruction & 0xfc000000) == 0x14000000;
}

/* bl */
static inline bool a64_is_call(uint32_t instruction)
{
    return (instruction & 0xfc000000) == 0x94000000;
}

/* tbz, tbnz */
static inline bool a64_is_bit_branch(uint32_t instruction)
{
    return (instruction & 0x7e000000) == 0x36000000;
}

/* Those, and b.cond, cbz and cbnz. */
static inline bool a64_is_branch(uint32_t instruction)
{
    return a64_is_bit_branch(instruction) || (instruction & 0xff000000) == 0x54000000 ||
           (instruction & 0x7e000000) == 0x34000000;
}

/* br, blr, ret, and their forms that check a signature. */
static inline bool a64_is_indirect(uint32_t instruction)
{
    return (instruction & 0xfe000000) == 0xd6000000;
}

static inline bool a64_is_indirect_jump(uint32_t instruction)
{
    return (instruction & 0xfee00000) == 0xd6000000;
}

static inline bool a64_is_indirect_call(uint32_t instruction)
{
    return (instruction & 0xfee00000) == 0xd6200000;
}

static inline bool a64_is_adr(uint32_t instruction)
{
    return (instruction & 0x9f000000) == 0x10000000;
}

static inline bool a64_is_adrp(uint32_t instruction)
{
    return (instruction & 0x9f000000) == 0x90000000;
}

static inline bool a64_is_literal_load(uint32_t instruction)
{
    return (instruction & 0x3b000000) == 0x18000000;
}

/* add xN, xM, #number */
static inline bool a64_is_add(uint32_t instruction)
{
    return (instruction & 0xffc00000) == 0x91000000;
}

/* Under BTI, an indirect jump or call may arrive only at one of these. */
static inline bool a64_is_landing_pad(uint32_t instruction)
{
    return (instruction & 0xffffff3f) == 0xd503241f || instruction == A64_PACIASP ||
           instruction == A64_PACIBSP;
}

/* The unsigned number of an add, a load or a store. */
static inline uint64_t a64_immediate(uint32_t instruction)
{
    return instruction >> 10 & 0xfff;
}

/* Of a jump, call, branch, adr, adrp or literal load that stands at `address`. */
static inline uint64_t a64_target(uint32_t instruction, uint64_t address)
{
    if (a64_is_jump(instruction) || a64_is_call(instruction))
        return address + (uint64_t)a64_signed(instruction, 0, 26) * A64_SIZE;
    uint64_t distance =
        (uint64_t)a64_signed(instruction, 5, a64_is_bit_branch(instruction) ? 14 : 19) * A64_SIZE;
    if (a64_is_adrp(instruction))
        return a64_page(address) + ((distance | (instruction >> 29 & 3)) << 12);
    return address + (a64_is_adr(instruction) ? distance | (instruction >> 29 & 3) : distance);
}

static inline bool a64_jump_reaches(uint64_t address, uint64_t target)
{
    return target - address + (UINT64_C(1) << 27) < UINT64_C(1) << 28;
}

static inline uint32_t a64_jump(uint64_t address, uint64_t target)
{
    return 0x14000000 | (uint32_t)((target - address) / A64_SIZE & 0x3ffffff);
}

static inline uint32_t a64_add(unsigned destination, unsigned source, uint64_t number)
{
    return 0x91000000 | (uint32_t)number << 10 | source << 5 | destination;
}

#endif

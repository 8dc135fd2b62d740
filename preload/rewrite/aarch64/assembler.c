#include "preload/rewrite/aarch64/assembler.h"

#include <stddef.h>
#include <string.h>

enum { INDIRECT_LINKS = 1 << 21, LITERAL_IS_VECTOR = 1 << 26, LITERAL_PREFETCH = 3 };

uint32_t *assemble_far_jump(uint32_t *code, const void *target)
{
    code[0] = 0x58000040 | A64_SCRATCH;      /* ldr x16, . + 8 */
    code[1] = 0xd61f0000 | A64_SCRATCH << 5; /* br x16 */
    memcpy(code + 2, (const void *)&target, sizeof target);
    return code + FAR_JUMP_WORDS;
}

static uint32_t *assemble_jump(uint32_t *code, uintptr_t target)
{
    if (!code || !a64_jump_reaches((uintptr_t)code, target))
        return NULL;
    *code = a64_jump((uintptr_t)code, target);
    return code + 1;
}

static uint32_t *assemble_address(uint32_t *code, unsigned destination, uintptr_t address)
{
    uint64_t pages = (uint64_t)((int64_t)(a64_page(address) - a64_page((uintptr_t)code)) >> 12);
    if (pages + (1 << 20) >= 1 << 21 || destination == A64_ZERO)
        return NULL;
    code[0] = 0x90000000 | (uint32_t)(pages & 3) << 29 | (uint32_t)(pages >> 2 & 0x7ffff) << 5 | destination;
    code[1] = a64_add(destination, destination, address - a64_page(address));
    return code + 2;
}

/* The register that is loaded holds the address first. A vector register cannot. */
static uint32_t *assemble_load(uint32_t *code, uint32_t instruction, uintptr_t address)
{
    static const uint32_t loads[] = {0xb9400000, 0xf9400000, 0xb9800000}; /* ldr w, ldr x, ldrsw */
    unsigned form = instruction >> 30, destination = a64_destination(instruction);
    if (instruction & LITERAL_IS_VECTOR)
        return NULL;
    if (form == LITERAL_PREFETCH)
        return code;
    if ((code = assemble_address(code, destination, address)))
        *code++ = loads[form] | destination << 5 | destination;
    return code;
}

/* The branch skips the jump to the next instruction, and lands on one to its target. */
static uint32_t *assemble_branch(uint32_t *code, uint32_t instruction, uintptr_t next, uintptr_t target)
{
    uint32_t distance_mask = (a64_is_bit_branch(instruction) ? 0x3fff : 0x7ffff) << 5;
    *code = (instruction & ~distance_mask) | 2 << 5;
    return assemble_jump(assemble_jump(code + 1, next), target);
}

static uint32_t *assemble_indirect_call(uint32_t *code, uint32_t instruction, uintptr_t next)
{
    if (a64_source(instruction) == A64_LINK || a64_destination(instruction) == A64_LINK)
        return NULL;
    if ((code = assemble_address(code, A64_LINK, next)))
        *code++ = instruction & ~(uint32_t)INDIRECT_LINKS;
    return code;
}

uint32_t *assemble_moved(uint32_t *code, uint32_t instruction, uintptr_t address)
{
    uintptr_t next = address + A64_SIZE, target = a64_target(instruction, address);
    if (a64_is_jump(instruction))
        return assemble_jump(code, target);
    if (a64_is_call(instruction))
        return assemble_jump(assemble_address(code, A64_LINK, next), target);
    if (a64_is_branch(instruction))
        return assemble_branch(code, instruction, next, target);
    if (a64_is_indirect_call(instruction))
        return assemble_indirect_call(code, instruction, next);
    if (a64_is_adr(instruction) || a64_is_adrp(instruction))
        return assemble_jump(assemble_address(code, a64_destination(instruction), target), next);
    if (a64_is_literal_load(instruction))
        return assemble_jump(assemble_load(code, instruction, target), next);
    *code = instruction;
    return assemble_jump(code + 1, next);
}

#include "preload/rewrite/instructions/assembler.h"

enum {
    OPCODE_INDIRECT = 0xff,
    PREFIX_BOUND = 0xf2,
    PREFIX_NO_TRACK = 0x3e,
    MODRM_MODE = 0xc0,
    MODRM_MODE_LONG = 0x80,
    MODRM_BASE = 0x07
};

void assembler_stand_at(struct assembler *assembler, uint32_t offset, unsigned pushed)
{
    uint32_t copy = assembler_offset(assembler);
    if (assembler->origins.count) {
        struct origin last = assembler->origins.items[assembler->origins.count - 1];
        if (last.pushed == pushed / 8 && (uint32_t)last.offset + (copy - (uint32_t)last.copy) == offset)
            return;
        assembler->origins.count -= last.copy == copy;
    }
    LIST_ADD(assembler->origins, copy, offset, pushed / 8);
}

void assemble_jump(struct assembler *assembler, const void *target)
{
    ASSEMBLE(assembler, OPCODE_LONG_JUMP);
    assemble_distance(assembler, target);
}

void assemble_far_jump(struct assembler *assembler, const void *target)
{
    ASSEMBLE(assembler, 0xff, 0x25, 0, 0, 0, 0); /* jmp *0(%rip) */
    assemble_bytes(assembler, &target, sizeof target);
}

void assemble_move_stack(struct assembler *assembler, int32_t bytes)
{
    if (bytes == (int8_t)bytes) {
        ASSEMBLE(assembler, 0x48, 0x8d, 0x64, 0x24, (uint8_t)bytes); /* lea bytes(%rsp), %rsp */
        return;
    }
    ASSEMBLE(assembler, 0x48, 0x8d, 0xa4, 0x24);
    assemble_int32(assembler, bytes);
}

void assemble_moved(struct assembler *assembler, struct instruction instruction, const uint8_t *code)
{
    uint8_t *copy = assembler->next;
    assemble_bytes(assembler, code, instruction.size);
    if (instruction_is_relative(instruction)) {
        assembler->next = copy + instruction.field;
        assemble_int32(assembler,
                       read_int32(code + instruction.field) + (int64_t)((uintptr_t)code - (uintptr_t)copy));
        assembler->next = copy + instruction.size;
    }
}

void assemble_indirect(struct assembler *assembler, enum indirect_operation operation,
                       struct instruction instruction, const uint8_t *code, unsigned pushed)
{
    const uint8_t *next = code, *end = code + instruction.size;
    bool extends_base = false;
    for (; *next != OPCODE_INDIRECT; next++) {
        extends_base = (*next & 0xf1) == 0x41;
        if (*next != PREFIX_BOUND && *next != PREFIX_NO_TRACK)
            ASSEMBLE(assembler, *next);
    }
    uint8_t mode = next[1] & MODRM_MODE, base = next[1] & MODRM_BASE;
    next += 2;
    if (mode != MODRM_MODE && base == REGISTER_STACK && (*next & MODRM_BASE) == REGISTER_STACK &&
        !extends_base) {
        int64_t offset = mode == MODRM_MODE_LONG ? read_int32(next + 1) : mode ? (int8_t)next[1] : 0;
        ASSEMBLE(assembler, OPCODE_INDIRECT, MODRM_MODE_LONG | operation << 3 | base, *next);
        assemble_int32(assembler, offset + pushed);
        return;
    }
    ASSEMBLE(assembler, OPCODE_INDIRECT, mode | operation << 3 | base);
    if (instruction_is_relative(instruction))
        assemble_distance(assembler,
                          (const void *)((uintptr_t)code + instruction_distance(instruction, code)));
    else
        assemble_bytes(assembler, next, end - next);
}

/* The real call keeps the processor's stack of predicted returns level, so only one return is mispredicted.
 */
const uint8_t *assemble_push_return(struct assembler *assembler, uint32_t offset, const void *return_address)
{
    assembler_stand_at(assembler, offset, 0);
    ASSEMBLE(assembler, 0xe8, sizeof return_address, 0, 0, 0); /* call past the address */
    const uint8_t *stored = assembler->next;
    assemble_bytes(assembler, &return_address, sizeof return_address);
    assembler_stand_at(assembler, offset, 8);
    assemble_move_stack(assembler, 8);
    assembler_stand_at(assembler, offset, 0);
    ASSEMBLE(assembler, 0xff, 0x35); /* push stored(%rip) */
    assemble_distance(assembler, stored);
    assembler_stand_at(assembler, offset, 8);
    return stored;
}

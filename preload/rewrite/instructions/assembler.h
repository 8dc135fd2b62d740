/* Writes new code, and keeps track of where each of its instructions stands in the original. */
#ifndef PRELOAD_REWRITE_INSTRUCTIONS_ASSEMBLER_H
#define PRELOAD_REWRITE_INSTRUCTIONS_ASSEMBLER_H

#include <string.h>

#include "preload/rewrite/instructions/instruction.h"

enum {
    SHORT_JUMP_SIZE = 2,
    LONG_JUMP_SIZE = 5,
    FAR_JUMP_SIZE = 14,
    OPCODE_SHORT_BRANCH = 0x70,
    OPCODE_LONG_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_BREAKPOINT = 0xcc,
    RED_ZONE_SIZE = 128,

    EMULATED_CALL_MAX_SIZE = 24
};

/* From `copy` up to the next origin, code runs in step with the original from `offset` on. */
struct origin {
    uint64_t copy : 30;
    uint64_t offset : 29;
    uint64_t pushed : 5; /* words by which the stack pointer is lower */
};

struct assembler {
    uint8_t *start, *next;
    bool is_out_of_reach; /* some distance did not fit in 32 bits */
    LIST(struct origin) origins;
};

/* The operation in the ModRM byte of opcode 0xff. */
enum indirect_operation { INDIRECT_JUMP = 4, INDIRECT_PUSH = 6 };

static inline uint32_t assembler_offset(const struct assembler *assembler)
{
    return (uint32_t)(assembler->next - assembler->start);
}

static inline void assemble_bytes(struct assembler *assembler, const void *bytes, size_t size)
{
    memcpy(assembler->next, bytes, size);
    assembler->next += size;
}

#define ASSEMBLE(assembler, ...) \
    assemble_bytes(assembler, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void assemble_int32(struct assembler *assembler, int64_t value)
{
    int32_t narrow = (int32_t)value;
    assembler->is_out_of_reach |= narrow != value;
    assemble_bytes(assembler, &narrow, sizeof narrow);
}

/* Ends an instruction with the distance to `target`. */
static inline void assemble_distance(struct assembler *assembler, const void *target)
{
    assemble_int32(assembler, (int64_t)((uintptr_t)target - (uintptr_t)assembler->next) - 4);
}

/* Says that the next instruction stands before the original one at `offset`, with `pushed` bytes pushed. */
void assembler_stand_at(struct assembler *assembler, uint32_t offset, unsigned pushed);

void assemble_jump(struct assembler *assembler, const void *target);
void assemble_far_jump(struct assembler *assembler, const void *target);

/* Changes no flag. */
void assemble_move_stack(struct assembler *assembler, int32_t bytes);

/* An instruction that is no direct jump or call, so that it refers to the same memory from here. */
void assemble_moved(struct assembler *assembler, struct instruction instruction, const uint8_t *code);

/* An operation on the operand of an indirect jump or call, after `pushed` bytes were pushed. */
void assemble_indirect(struct assembler *assembler, enum indirect_operation operation,
                       struct instruction instruction, const uint8_t *code, unsigned pushed);

/* What the call at `offset` does before it jumps. Returns where the code holds the return address. */
const uint8_t *assemble_push_return(struct assembler *assembler, uint32_t offset, const void *return_address);

#endif

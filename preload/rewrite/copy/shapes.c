#include "preload/rewrite/copy/shapes.h"

enum {
    OPCODE_STORE_BYTE = 0x88,
    OPCODE_LOAD_BYTE = 0x8a,
    OPCODE_SET_AL = 0xb0,
    OPCODE_TEST_BYTE = 0xf6,
    CONDITION_NOT_ZERO = 5
};

/* The size of the opcode and a slot below %rbp, with %al for a move, if the `left` bytes start so; else 0. */
static uint32_t slot_move_size(const uint8_t *code, uint32_t left, uint8_t opcode)
{
    uint32_t size = left < 3 || code[0] != opcode ? 0 : code[1] == 0x45 ? 3 : code[1] == 0x85 ? 6 : 0;
    return size <= left ? size : 0;
}

/* test %bl, %bl, or the same of %r12b to %r15b. */
static bool tests_kept_register(const uint8_t *code, uint32_t size)
{
    if (size == 2)
        return code[0] == 0x84 && code[1] == 0xdb;
    return size == 3 && code[0] == 0x45 && code[1] == 0x84 && code[2] >= 0xe4 &&
           (code[2] >> 3 & 7) == (code[2] & 7);
}

static enum flow_shape shape_of_reload(const struct program *program, const struct block *block)
{
    const uint8_t *code = program->base + block->start, *end = program->base + block->end;
    uint32_t size = block->end - block->start, load = slot_move_size(code, size, OPCODE_LOAD_BYTE);
    if (!load)
        return SHAPE_OTHER;
    uint32_t moves = load + slot_move_size(code + load, size - load, OPCODE_STORE_BYTE);
    if (moves > load) {
        uint32_t test = slot_move_size(code + moves, size - moves, OPCODE_TEST_BYTE);
        bool tests_slot =
            test && block->last_kind == KIND_BRANCH && moves + test + 1 + block->last_size == size;
        return moves == size || tests_slot ? SHAPE_PASSES_FLAG : SHAPE_OTHER;
    }
    if (block->last_kind != KIND_BRANCH || size != load + 2 + block->last_size || code[load] != 0xa8 ||
        code[load + 1] != 1) /* test $1, %al */
        return SHAPE_OTHER;
    return (end[block->last_size < 5 ? -2 : -5] & 15) == CONDITION_NOT_ZERO ? SHAPE_JUMPS_IF_FLAG
                                                                            : SHAPE_JUMPS_UNLESS_FLAG;
}

/* mov $1, %al, or the same of %cl or %dl. */
static bool sets_true(struct program *program, const struct block *block)
{
    for (uint32_t offset = block->start; offset < block->end;
         offset += program_decode(program, offset, block->end).size)
        if (program->base[offset] >= OPCODE_SET_AL && program->base[offset] <= OPCODE_SET_AL + 2 &&
            program->base[offset + 1] == 1)
            return true;
    return false;
}

enum flow_shape shape_of_block(struct program *program, const struct block *block)
{
    uint32_t lead = block->end - block->start - block->last_size;
    if (!lead)
        return kind_ends_block(block->last_kind) ? SHAPE_BARE : SHAPE_OTHER;
    enum flow_shape reload = shape_of_reload(program, block);
    if (reload != SHAPE_OTHER || block->last_kind != KIND_BRANCH)
        return reload;
    if (tests_kept_register(program->base + block->start, lead))
        return SHAPE_TESTS_KEPT_FLAG;
    if (lead == 2 && memcmp(program->base + block->start, "\x84\xc0", lead) == 0) /* test %al, %al */
        return SHAPE_TESTS_RESULT;
    bool leads_to_reload = block->taken != NOWHERE &&
                           shape_of_reload(program, &program->blocks.items[block->taken]) != SHAPE_OTHER;
    return leads_to_reload && sets_true(program, block) ? SHAPE_SPILLS_TRUE : SHAPE_OTHER;
}

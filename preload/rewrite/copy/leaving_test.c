#include "preload/rewrite/copy/leaving_test.h"

enum { RANGE_TEST_SIZE = 24, FIXED_SIZE = 3 * INSTRUCTION_MAX_SIZE + 32 };

/* During the test the stack holds the red zone, the target, perhaps the flags, and rax. */
struct leaving_test {
    struct assembler *assembler;
    uint32_t offset;
    bool saves_flags;
    unsigned pushed;
    uint8_t *staying;
};

uint32_t leaving_test_size(const struct program *program, const struct function *owner)
{
    uint32_t size = FIXED_SIZE + RANGE_TEST_SIZE;
    for (uint32_t part = owner->owner; part != NOWHERE; part = program->functions.items[part].next_part)
        size += RANGE_TEST_SIZE;
    return size;
}

/* The assembler, for an instruction that runs with so many bytes pushed. */
static struct assembler *with_pushed(const struct leaving_test *test, unsigned pushed)
{
    assembler_stand_at(test->assembler, test->offset, pushed);
    return test->assembler;
}

static void write_saving(const struct leaving_test *test, struct instruction jump, const uint8_t *code)
{
    assemble_move_stack(with_pushed(test, 0), -RED_ZONE_SIZE);
    assemble_indirect(with_pushed(test, RED_ZONE_SIZE), INDIRECT_PUSH, jump, code, RED_ZONE_SIZE);
    if (test->saves_flags)
        ASSEMBLE(with_pushed(test, RED_ZONE_SIZE + 8), 0x9c); /* pushf */
    ASSEMBLE(with_pushed(test, test->pushed - 8), 0x50);      /* push %rax */
}

static void write_restoring(const struct leaving_test *test)
{
    ASSEMBLE(with_pushed(test, test->pushed), 0x58); /* pop %rax */
    if (test->saves_flags)
        ASSEMBLE(with_pushed(test, test->pushed - 8), 0x9d); /* popf */
    assemble_move_stack(with_pushed(test, RED_ZONE_SIZE + 8), RED_ZONE_SIZE + 8);
}

static void write_range_test(const struct leaving_test *test, const uint8_t *start, size_t size)
{
    uint8_t target_offset = test->saves_flags ? 16 : 8;
    ASSEMBLE(with_pushed(test, test->pushed), 0x48, 0x8d, 0x05); /* lea last byte(%rip), %rax */
    assemble_distance(test->assembler, start + size - 1);
    ASSEMBLE(with_pushed(test, test->pushed), 0x48, 0x2b, 0x44, 0x24, target_offset); /* sub (%rsp), %rax */
    ASSEMBLE(with_pushed(test, test->pushed), 0x48, 0x3d);                            /* cmp $size, %rax */
    assemble_int32(test->assembler, (int64_t)size);
    ASSEMBLE(with_pushed(test, test->pushed), 0x0f, 0x82); /* jb */
    assemble_distance(test->assembler, test->staying);
}

void leaving_test_write(struct program *program, struct assembler *assembler, const struct block *block,
                        size_t copy_size)
{
    const struct function *owner = function_owner(program, block_function(program, block));
    struct leaving_test test = {.assembler = assembler,
                                .offset = block->end - block->last_size,
                                .saves_flags = owner->case_flags,
                                .pushed = RED_ZONE_SIZE + (owner->case_flags ? 24 : 16)};
    struct instruction jump = program_decode(program, test.offset, block->end);
    write_saving(&test, jump, program->base + test.offset);
    ASSEMBLE(with_pushed(&test, test.pushed), OPCODE_SHORT_JUMP, 0);
    test.staying = assembler->next;
    write_restoring(&test);
    assemble_moved(with_pushed(&test, 0), jump, program->base + test.offset);
    test.staying[-1] = (uint8_t)(assembler->next - test.staying);
    for (uint32_t number = owner->owner; number != NOWHERE;
         number = program->functions.items[number].next_part) {
        const struct function *part = &program->functions.items[number];
        uint32_t start = part->start + !part->is_split_part;
        write_range_test(&test, program->base + start, part->end - start);
    }
    if (owner->has_table)
        write_range_test(&test, assembler->start, copy_size);
    write_restoring(&test);
}

#include "decoder/arch/aarch64/aarch64.h"

#include <elf.h>
#include <string.h>

#include "recorder/arch/aarch64/a64.h"

enum { DWARF_SP = 31 };

/* Looks in the sections from `first` on. 0, which is no instruction, if it is in none of them. */
static uint32_t read_instruction(const struct code_sections *code, size_t first, uint64_t address)
{
    uint32_t instruction = 0;
    for (size_t i = first; i < CODE_SECTION_COUNT; i++) {
        uint64_t offset = address - code->addresses[i];
        if (offset < code->bytes[i].size && code->bytes[i].size - offset >= A64_SIZE)
            memcpy(&instruction, code->bytes[i].bytes + offset, A64_SIZE);
    }
    return instruction;
}

/* Of:  adrp xN, page
 *      ldr  xM, [xN, #offset] */
static uint64_t loaded_slot(const struct code_sections *code, size_t first, uint64_t address)
{
    uint32_t page = read_instruction(code, first, address),
             load = read_instruction(code, first, address + A64_SIZE);
    if (!a64_is_adrp(page) || (load & 0xffc00000) != 0xf9400000 || a64_source(load) != a64_destination(page))
        return 0;
    return a64_target(page, address) + a64_immediate(load) * sizeof(uint64_t);
}

/* A stub of the PLT begins with that pair, perhaps after a landing pad. With -fno-plt it comes before the
 * call. */
static uint64_t branch_slot(const struct code_sections *code, uint64_t end)
{
    uint64_t address = end - A64_SIZE;
    uint32_t branch = read_instruction(code, 0, address);
    if (a64_is_call(branch) || a64_is_jump(branch)) {
        uint64_t stub = a64_target(branch, address);
        return loaded_slot(code, 1,
                           stub + (a64_is_landing_pad(read_instruction(code, 1, stub)) ? A64_SIZE : 0));
    }
    bool follows_load = (a64_is_indirect_call(branch) || a64_is_indirect_jump(branch)) &&
                        a64_source(branch) == a64_destination(read_instruction(code, 0, address - A64_SIZE));
    return follows_load ? loaded_slot(code, 0, address - 2 * (uint64_t)A64_SIZE) : 0;
}

static bool branch_is_jump(const struct code_sections *code, uint64_t end)
{
    uint32_t branch = read_instruction(code, 0, end - A64_SIZE);
    return a64_is_jump(branch) || a64_is_indirect_jump(branch);
}

static const struct named_register integer_arguments[] = {
    {"x0", 0}, {"x1", 1}, {"x2", 2}, {"x3", 3}, {"x4", 4}, {"x5", 5}, {"x6", 6}, {"x7", 7}, {NULL, 0}};

const struct processor aarch64_processor = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .relative_relocation = R_AARCH64_RELATIVE,
    .absolute_relocation = R_AARCH64_ABS64,
    .branch_slot = branch_slot,
    .branch_is_jump = branch_is_jump,
    .integer_arguments = integer_arguments,
    .integer_result = {"x0", 0},
    .stack_pointer = DWARF_SP,
};

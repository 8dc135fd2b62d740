#include "decoder/arch/x86_64/x86_64.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#include "decoder/arch/x86_64/system_v.h"

enum { CALL = 0xe8, JUMP = 0xe9, INDIRECT = 0xff, CALL_BY_SLOT = 0x15, JUMP_BY_SLOT = 0x25, STUB_SIZE = 16 };

/* The last six bytes of a call or jump. A direct one has only five. */
struct __attribute__((packed)) branch {
    uint8_t first, second;
    int32_t distance;
};

/* Looks in the sections from `first` on. All zero if the bytes are in none of them. */
static struct branch read_branch(const struct code_sections *code, size_t first, uint64_t end)
{
    struct branch branch = {0};
    for (size_t i = first; i < CODE_SECTION_COUNT; i++) {
        uint64_t offset = end - code->addresses[i];
        if (offset >= sizeof branch && offset <= code->bytes[i].size)
            memcpy(&branch, code->bytes[i].bytes + offset - sizeof branch, sizeof branch);
    }
    return branch;
}

static bool uses_slot(struct branch branch)
{
    return branch.first == INDIRECT && (branch.second == CALL_BY_SLOT || branch.second == JUMP_BY_SLOT);
}

/* For example:  call f@plt       e8 <distance to the stub>
 *        stub:  jmp *slot(%rip)  ff 25 <distance to the slot>
 * Each distance counts from the end of its instruction. */
static uint64_t branch_slot(const struct code_sections *code, uint64_t end)
{
    struct branch branch = read_branch(code, 0, end);
    if (branch.second == CALL || branch.second == JUMP) {
        /* Linkers put different instructions before a stub's jump. */
        uint64_t stub = end + branch.distance;
        for (size_t size = sizeof branch; size <= STUB_SIZE && !uses_slot(branch); size++) {
            end = stub + size;
            branch = read_branch(code, 1, end);
        }
    }
    return uses_slot(branch) ? end + branch.distance : 0;
}

static bool branch_is_jump(const struct code_sections *code, uint64_t end)
{
    struct branch branch = read_branch(code, 0, end);
    return branch.second == JUMP || branch.second == JUMP_BY_SLOT;
}

const struct processor x86_64_processor = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .has_copies = true,
    .relative_relocation = R_X86_64_RELATIVE,
    .absolute_relocation = R_X86_64_64,
    .branch_slot = branch_slot,
    .branch_is_jump = branch_is_jump,
    .place_values = system_v_place_values,
    .integer_arguments = system_v_integer_arguments,
    .integer_result = {"rax", SYSTEM_V_RAX},
    .stack_pointer = SYSTEM_V_RSP,
    .entry_frame_size = sizeof(uint64_t),
};

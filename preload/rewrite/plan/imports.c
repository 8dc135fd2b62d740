#include "preload/rewrite/plan/imports.h"

#include "preload/rewrite/analysis/analysis.h"
#include "recorder/elf/dynamic.h"

enum { SLOT_SIZE = sizeof(uintptr_t), LONGEST_STUB = 17, SLOT_INSTRUCTION_SIZE = 6 };

struct slot {
    uintptr_t address;
    const Elf64_Sym *symbol;
};

struct slots {
    LIST(struct slot) list;
    uintptr_t lowest, highest;
};

static void find_slots(struct slots *slots, uintptr_t bias, const struct dynamic_section *dynamic,
                       struct dynamic_table table, size_t first)
{
    const Elf64_Rela *relocations = (const Elf64_Rela *)table.address;
    for (size_t i = first; relocations && i < table.size / sizeof *relocations; i++) {
        uint32_t type = ELF64_R_TYPE(relocations[i].r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
            continue;
        uintptr_t address = bias + relocations[i].r_offset;
        LIST_ADD(slots->list, address,
                 (const Elf64_Sym *)dynamic->symbols + ELF64_R_SYM(relocations[i].r_info));
        slots->lowest = address < slots->lowest ? address : slots->lowest;
        slots->highest = address > slots->highest ? address : slots->highest;
    }
}

void imports_read(struct program *program)
{
    struct dynamic_section dynamic = dynamic_of_module(program->module);
    if (program->first_import || !dynamic.symbols || !dynamic.names)
        return;
    struct slots slots = {.lowest = UINTPTR_MAX};
    find_slots(&slots, program->module->bias, &dynamic, dynamic.plt_relocations, 0);
    find_slots(&slots, program->module->bias, &dynamic, dynamic.relocations, dynamic.relative_count);
    program->first_import = slots.lowest;
    size_t count = slots.list.count ? (slots.highest - slots.lowest) / SLOT_SIZE + 1 : 0;
    if (count && LIST_RESERVE(program->imports, count) && program->imports.items) {
        program->imports.count = (uint32_t)count;
        FOR_EACH(slot, slots.list)
        program->imports.items[(slot->address - slots.lowest) / SLOT_SIZE].name =
            (const char *)dynamic.names + slot->symbol->st_name;
    }
    program->imports.memory.failed |= slots.list.memory.failed;
    LIST_FREE(slots.list);
}

struct import *imports_at_slot(const struct program *program, uintptr_t slot)
{
    uintptr_t index = (slot - program->first_import) / SLOT_SIZE;
    struct import *import = index < program->imports.count ? &program->imports.items[index] : NULL;
    return import && import->name ? import : NULL;
}

/* Of `call *slot(%rip)` or `jmp *slot(%rip)`, else 0. */
static uintptr_t slot_of_instruction(const uint8_t *code)
{
    if (code[0] != 0xff || (code[1] != 0x15 && code[1] != 0x25))
        return 0;
    return (uintptr_t)code + SLOT_INSTRUCTION_SIZE + (uintptr_t)(int64_t)read_int32(code + 2);
}

uintptr_t imports_slot_of_stub(const struct program *program, uint32_t offset)
{
    if (!program_has_code(program, offset, LONGEST_STUB))
        return 0;
    const uint8_t *code = program->base + offset;
    code += memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    code += code[0] == 0x41 && code[1] == 0xbb ? 6 : 0;       /* mold's mov $number, %r11d */
    code += code[0] == 0xf2;                                  /* bnd */
    return code[1] == 0x25 ? slot_of_instruction(code) : 0;
}

struct import *imports_of_block(const struct program *program, const struct block *block)
{
    if (block->last_kind == KIND_INDIRECT_CALL || block->last_kind == KIND_INDIRECT_JUMP) {
        const uint8_t *code = program->base + block->end - SLOT_INSTRUCTION_SIZE;
        return block->last_size < SLOT_INSTRUCTION_SIZE ? NULL
                                                        : imports_at_slot(program, slot_of_instruction(code));
    }
    uint64_t target = (uint64_t)block_target(program, block);
    if (target >= program->size || program->marks[target] & MARK_INSTRUCTION)
        return NULL;
    return imports_at_slot(program, imports_slot_of_stub(program, (uint32_t)target));
}

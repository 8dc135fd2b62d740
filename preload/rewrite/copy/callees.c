#include "preload/rewrite/copy/callees.h"

#include "preload/rewrite/analysis/analysis.h"
#include "recorder/base/callee_role.h"
#include "recorder/elf/dynamic.h"

enum { SLOT_SIZE = sizeof(uintptr_t), LONGEST_STUB = 17 };

struct import {
    uintptr_t slot;
    enum callee_role role;
};

struct imports {
    LIST(struct import) list;
    uintptr_t lowest, highest;
};

static void find_imports(struct imports *imports, uintptr_t bias, const struct dynamic_section *dynamic,
                         struct dynamic_table table, size_t first)
{
    const Elf64_Rela *relocations = (const Elf64_Rela *)table.address;
    for (size_t i = first; relocations && i < table.size / sizeof *relocations; i++) {
        uint32_t type = ELF64_R_TYPE(relocations[i].r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
            continue;
        const Elf64_Sym *symbol = (const Elf64_Sym *)dynamic->symbols + ELF64_R_SYM(relocations[i].r_info);
        enum callee_role role = callee_role_of((const char *)dynamic->names + symbol->st_name);
        uintptr_t slot = bias + relocations[i].r_offset;
        if (role == ROLE_NONE)
            continue;
        LIST_ADD(imports->list, slot, role);
        imports->lowest = slot < imports->lowest ? slot : imports->lowest;
        imports->highest = slot > imports->highest ? slot : imports->highest;
    }
}

bool callees_init(struct callees *callees, struct program *program)
{
    struct dynamic_section dynamic = dynamic_of_module(program->module);
    struct imports imports = {.lowest = UINTPTR_MAX};
    if (dynamic.symbols && dynamic.names) {
        find_imports(&imports, program->module->bias, &dynamic, dynamic.plt_relocations, 0);
        find_imports(&imports, program->module->bias, &dynamic, dynamic.relocations, dynamic.relative_count);
    }
    *callees = (struct callees){.program = program, .first_slot = imports.lowest};
    size_t count = imports.list.count ? (imports.highest - imports.lowest) / SLOT_SIZE + 1 : 0;
    if (count && LIST_RESERVE(callees->roles, count) && callees->roles.items) {
        callees->roles.count = (uint32_t)count;
        FOR_EACH(import, imports.list)
        callees->roles.items[(import->slot - imports.lowest) / SLOT_SIZE] = (uint8_t)import->role;
    }
    bool is_whole = !imports.list.memory.failed && !callees->roles.memory.failed;
    LIST_FREE(imports.list);
    return is_whole;
}

void callees_deinit(struct callees *callees)
{
    LIST_FREE(callees->roles);
}

static uint64_t describe_address(const struct program *program, uintptr_t address)
{
    return program_offset(program, address) == NOWHERE ? 0 : (address - program->module->bias) << 1;
}

static uint64_t describe_import(const struct callees *callees, uintptr_t slot)
{
    uintptr_t index = (slot - callees->first_slot) / SLOT_SIZE;
    unsigned role = index < callees->roles.count ? callees->roles.items[index] : ROLE_NONE;
    return role == ROLE_NONE ? 0 : role << 1 | 1;
}

static bool is_read_only_once_loaded(const struct loaded_module *module, uintptr_t slot)
{
    for (const Elf64_Phdr *segment = module->segments; segment < module->segments + module->segment_count;
         segment++)
        if (segment->p_type == PT_GNU_RELRO && slot - module->bias - segment->p_vaddr < segment->p_memsz)
            return module_segment_of(module, slot, SLOT_SIZE) != NULL;
    return false;
}

/* Rust calls even the functions of the same module through the GOT. */
static uint64_t describe_slot(const struct callees *callees, uintptr_t slot)
{
    uint64_t import = describe_import(callees, slot);
    if (import || !is_read_only_once_loaded(callees->program->module, slot))
        return import;
    uintptr_t address;
    memcpy(&address, (const void *)slot, sizeof address);
    return describe_address(callees->program, address);
}

/* The slot that a stub of the PLT jumps through, or 0 for other code. */
static uintptr_t slot_of_stub(const struct program *program, uint32_t offset)
{
    if (!program_has_code(program, offset, LONGEST_STUB))
        return 0;
    const uint8_t *code = program->base + offset;
    code += memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    code += code[0] == 0x41 && code[1] == 0xbb ? 6 : 0;       /* mold's mov $number, %r11d */
    code += code[0] == 0xf2;                                  /* bnd */
    return code[0] == 0xff && code[1] == 0x25 ? (uintptr_t)code + 6 + (uintptr_t)(int64_t)read_int32(code + 2)
                                              : 0;
}

static uint64_t describe_operand(const struct callees *callees, struct instruction instruction,
                                 uint32_t offset)
{
    const uint8_t *code = callees->program->base + offset;
    if (!instruction_is_relative(instruction))
        return 0;
    uintptr_t address = (uintptr_t)code + instruction_distance(instruction, code);
    if (instruction.operand == OPERAND_MEMORY)
        return describe_slot(callees, address);
    uint32_t target = program_offset(callees->program, address);
    uintptr_t slot = target == NOWHERE ? 0 : slot_of_stub(callees->program, target);
    return slot ? describe_import(callees, slot) : describe_address(callees->program, address);
}

uint64_t callees_describe(const struct callees *callees, const struct block *block)
{
    uint32_t last = block->end - block->last_size;
    struct instruction call = program_decode(callees->program, last, block->end);
    if (call.first_register == REGISTER_STACK)
        return describe_operand(callees, call, last);
    uint64_t callee = 0;
    for (uint32_t offset = block->start; offset < last && block->is_relative;) {
        struct instruction instruction = program_decode(callees->program, offset, last);
        if (instruction.first_register == call.first_register)
            callee = describe_operand(callees, instruction, offset);
        offset += instruction.size;
    }
    return callee;
}

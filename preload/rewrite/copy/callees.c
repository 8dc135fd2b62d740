#include "preload/rewrite/copy/callees.h"

#include "preload/rewrite/analysis/analysis.h"
#include "preload/rewrite/plan/imports.h"
#include "recorder/base/callee_role.h"

enum { SLOT_SIZE = sizeof(uintptr_t) };

bool callees_init(struct callees *callees, struct program *program)
{
    *callees = (struct callees){.program = program};
    imports_read(program);
    FOR_EACH(import, program->imports)
    LIST_ADD(callees->roles, import->name ? callee_role_of(import->name) : ROLE_NONE);
    return !program->imports.memory.failed && !callees->roles.memory.failed;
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
    const struct import *import = imports_at_slot(callees->program, slot);
    unsigned role = import ? callees->roles.items[import - callees->program->imports.items] : ROLE_NONE;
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
    uintptr_t slot = target == NOWHERE ? 0 : imports_slot_of_stub(callees->program, target);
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

/* Finds functions in the unwind table, and their landing pads in .gcc_except_table. */
#include <dwarf.h>

#include "preload/rewrite/analysis/analysis.h"
#include "recorder/elf/cfi.h"
#include "recorder/elf/landing_pads.h"

struct unwind_entry {
    uintptr_t start, size;
    uintptr_t exception_table;
    const uint8_t *end;
    bool is_unusual, starts_in_frame, is_outermost;
};

/* False unless it describes code that the program cannot write to. */
static bool read_entry(const struct loaded_module *module, uintptr_t address, struct unwind_entry *entry)
{
    struct fde fde;
    if (!eh_frame_read_fde(module, address, &fde))
        return false;
    struct cfi_start start = cfi_describe_start(&fde);
    *entry = (struct unwind_entry){.start = fde.start,
                                   .size = fde.size,
                                   .exception_table = fde.exception_table,
                                   .end = fde.instructions.end,
                                   .is_unusual = fde.is_signal_frame || fde.has_unknown_data,
                                   .starts_in_frame = start.is_in_frame,
                                   .is_outermost = start.is_outermost};
    const Elf64_Phdr *segment = module_segment_of(module, entry->start, entry->size);
    return entry->size > 0 && segment && (segment->p_flags & (PF_X | PF_W)) == PF_X;
}

size_t unwind_table_function_size(const struct loaded_module *module, uintptr_t start)
{
    struct eh_frame_index index = eh_frame_index_of(module);
    size_t count = eh_frame_index_search(&index, start);
    struct unwind_entry entry;
    bool found = count && read_entry(module, eh_frame_index_fde(&index, count - 1), &entry);
    return found && entry.start == start ? entry.size : 0;
}

/* The linker's stubs have entries too. They start by pushing or jumping through the offset table. */
static bool is_linkage_table(const struct unwind_entry *entry)
{
    const uint8_t *code = (const uint8_t *)entry->start;
    if (entry->size % 8 != 0)
        return false;
    code += memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    code += *code == 0xf2;
    return code[0] == 0xff && (code[1] == 0x25 || code[1] == 0x35);
}

static void add_function(struct program *program, uintptr_t address, const struct unwind_entry *entry)
{
    uint32_t start = program_offset(program, entry->start), count = program->functions.count;
    if (count && start < program->functions.items[count - 1].end) {
        struct function *previous = &program->functions.items[count - 1];
        function_refuse(previous, REFUSAL_UNWIND_TABLE);
        if (start + entry->size > previous->end)
            previous->end = start + (uint32_t)entry->size;
        return;
    }
    LIST_ADD(program->functions, .start = start, .end = start + (uint32_t)entry->size,
             .unwind_entry = (uint32_t)(address - program->module->start),
             .unwind_entry_end = (uint32_t)((uintptr_t)entry->end - program->module->start), .owner = count,
             .next_part = NOWHERE, .entry_counter = NOWHERE,
             .refusal = entry->is_unusual ? REFUSAL_UNWIND_TABLE : REFUSAL_NONE,
             .is_split_part = entry->starts_in_frame, .is_outermost = entry->is_outermost);
}

static bool add_landing_pad(struct program *program, const struct function *function, uintptr_t address)
{
    uint32_t offset = program_offset(program, address);
    if (!program_function_at(program, offset))
        return false;
    program->marks[offset] |= MARK_LANDING;
    program_refer(program, function_number(program, function), offset, REFERENCE_BRANCH);
    return true;
}

static bool read_landing_pads(struct program *program, struct function *function,
                              const struct unwind_entry *entry)
{
    struct landing_pads pads =
        landing_pads_of(program->module, entry->exception_table, entry->start, entry->size);
    while (landing_pads_next(&pads)) {
        function->catches |= pads.catches;
        if (!add_landing_pad(program, function, pads.address))
            return false;
    }
    return !pads.calls.failed;
}

void unwind_table_read_functions(struct program *program)
{
    const struct loaded_module *module = program->module;
    struct eh_frame_index index = eh_frame_index_of(module);
    struct unwind_entry entry;
    for (size_t row = 0; row < index.count; row++) {
        uintptr_t address = eh_frame_index_fde(&index, row);
        if (read_entry(module, address, &entry) && !is_linkage_table(&entry))
            add_function(program, address, &entry);
    }
    if (!program->functions.count)
        program->refusal = REFUSAL_NO_UNWIND_TABLE;
}

struct function *unwind_table_link(struct program *program, struct function *function)
{
    const struct loaded_module *module = program->module;
    struct unwind_entry entry;
    if (read_entry(module, module->start + function->unwind_entry, &entry) && entry.exception_table &&
        !read_landing_pads(program, function, &entry))
        function_refuse(function, REFUSAL_UNWIND_TABLE);
    /* gcc describes a cold part next. It may be reached only through a table of whole addresses. */
    if (!read_entry(module, module->start + function->unwind_entry_end, &entry) || entry.is_unusual ||
        function->is_split_part || entry.start >= module->start + function->start)
        return NULL;
    uint32_t part = program_offset(program, entry.start);
    if (entry.starts_in_frame)
        program_refer(program, function_number(program, function), part, REFERENCE_JUMP);
    return program->is_on_demand ? program_function_at(program, part) : NULL;
}

void unwind_table_read(struct program *program)
{
    unwind_table_read_functions(program);
    FOR_EACH(function, program->functions)
    unwind_table_link(program, function);
}

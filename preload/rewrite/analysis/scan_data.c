/* The addresses that a module's data holds: in its relocations and exported symbols, and for an executable
 * at a fixed address, which needs no relocations, in any word that looks like one. */
#include "preload/rewrite/analysis/analysis.h"
#include "recorder/elf/dynamic.h"

struct table {
    const void *items;
    size_t count;
};

static struct table table_at(const struct loaded_module *module, uintptr_t address, uint64_t size,
                             size_t item_size)
{
    bool is_readable = address && address % 8 == 0 && module_segment_of(module, address, size);
    return (struct table){(const void *)address, is_readable ? size / item_size : 0};
}

static void note_pointer(struct program *program, uintptr_t address, uintptr_t value,
                         enum reference_kind kind)
{
    uint32_t target = program_offset(program, value);
    program_refer(program, NOWHERE, target, kind);
    if (target != NOWHERE)
        restartable_note_word(program, address);
}

static void note_word(struct program *program, uintptr_t address, enum reference_kind kind)
{
    uintptr_t value;
    memcpy(&value, (const void *)address, sizeof value);
    note_pointer(program, address, value, kind);
}

static void note_relocated(void *context, uint64_t offset)
{
    struct program *program = context;
    uintptr_t address = program->module->bias + offset;
    if (module_segment_of(program->module, address, sizeof address))
        note_word(program, address, REFERENCE_ADDRESS);
}

/* Refuses an indirect function's resolver and what it calls, whose runs would be missed. */
static void refuse_resolver(struct program *program, uintptr_t address)
{
    scan_refuse_with_callees(program, program_function_at(program, program_offset(program, address)),
                             REFUSAL_RESOLVER);
}

static void scan_relocations(struct program *program, struct dynamic_table listed)
{
    const struct loaded_module *module = program->module;
    struct table table = table_at(module, listed.address, listed.size, sizeof(Elf64_Rela));
    const Elf64_Rela *relocations = table.items;
    for (size_t i = 0; i < table.count; i++) {
        if (ELF64_R_TYPE(relocations[i].r_info) == R_X86_64_RELATIVE)
            note_pointer(program, module->bias + relocations[i].r_offset,
                         module->bias + relocations[i].r_addend, REFERENCE_ADDRESS);
        else if (ELF64_R_TYPE(relocations[i].r_info) == R_X86_64_64)
            note_relocated(program, relocations[i].r_offset);
        else if (ELF64_R_TYPE(relocations[i].r_info) == R_X86_64_IRELATIVE)
            refuse_resolver(program, module->bias + relocations[i].r_addend);
    }
}

static void scan_packed_relocations(struct program *program, struct dynamic_table listed)
{
    struct table table = table_at(program->module, listed.address, listed.size, sizeof(uint64_t));
    dynamic_visit_packed(table.items, table.count, note_relocated, program);
}

static uint32_t hash_word(const struct loaded_module *module, uintptr_t table, uint64_t position,
                          uint32_t absent)
{
    uintptr_t address = table + 4 * position;
    return module_segment_of(module, address, 4) ? (uint32_t)read_int32((const uint8_t *)address) : absent;
}

/* Only the hash table says how many symbols there are. GNU's ends with the chain of its highest bucket. */
static uint64_t symbol_count(const struct loaded_module *module, const struct dynamic_section *dynamic)
{
    uintptr_t table = dynamic->gnu_hash;
    if (!table)
        return hash_word(module, dynamic->classic_hash, 1, 0);
    uint64_t bucket_count = hash_word(module, table, 0, 0), first_hashed = hash_word(module, table, 1, 0);
    uint64_t buckets = 4 + 2 * (uint64_t)hash_word(module, table, 2, 0), last = 0;
    if (!module_segment_of(module, table, 4 * (buckets + bucket_count)))
        return 0;
    for (uint64_t i = 0; i < bucket_count; i++) {
        uint64_t first = hash_word(module, table, buckets + i, 0);
        last = first > last ? first : last;
    }
    if (last < first_hashed)
        return 0;
    while (!(hash_word(module, table, buckets + bucket_count + last - first_hashed, 1) & 1))
        last++;
    return last + 1;
}

static void scan_symbols(struct program *program, const struct dynamic_section *dynamic)
{
    const struct loaded_module *module = program->module;
    struct table table = table_at(module, dynamic->symbols, symbol_count(module, dynamic) * sizeof(Elf64_Sym),
                                  sizeof(Elf64_Sym));
    const Elf64_Sym *symbols = table.items;
    for (size_t i = 0; i < table.count; i++) {
        unsigned type = ELF64_ST_TYPE(symbols[i].st_info);
        if (symbols[i].st_shndx == SHN_UNDEF || symbols[i].st_shndx == SHN_ABS || type == STT_TLS)
            continue;
        uintptr_t address = module->bias + symbols[i].st_value;
        program_refer(program, NOWHERE, program_offset(program, address), REFERENCE_EXPORT);
        if (type == STT_GNU_IFUNC)
            refuse_resolver(program, address);
    }
}

static void scan_words(struct program *program)
{
    const struct loaded_module *module = program->module;
    for (unsigned i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R))
            continue;
        uintptr_t end = segment->p_vaddr + segment->p_filesz;
        for (uintptr_t address = round_up(segment->p_vaddr, 8); address + 8 <= end; address += 8) {
            const struct function *code = segment->p_flags & PF_X
                                              ? program_function_at(program, program_offset(program, address))
                                              : NULL;
            if (code)
                address = round_up(module->start + code->end, 8) - 8;
            else
                note_word(program, address, REFERENCE_GUESS);
        }
    }
}

void scan_data(struct program *program)
{
    struct dynamic_section dynamic = dynamic_of_module(program->module);
    scan_relocations(program, dynamic.relocations);
    scan_relocations(program, dynamic.plt_relocations);
    scan_packed_relocations(program, dynamic.packed_relocations);
    scan_symbols(program, &dynamic);
    if (!program->module->bias)
        scan_words(program);
}

#include "decoder/symbols/import_calls.h"

#include "decoder/arch/processors.h"
#include "decoder/base/cursor.h"

struct dynamic_symbols {
    struct span symbols, strings;
};

static struct dynamic_symbols dynamic_symbols_of(struct elf_file *file)
{
    struct span strings = elf_file_section(file, ".dynstr");
    if (strings.size == 0 || strings.bytes[strings.size - 1] != '\0')
        return (struct dynamic_symbols){0};
    return (struct dynamic_symbols){elf_file_section(file, ".dynsym"), strings};
}

/* Gives its name, or NULL if there is no such symbol. */
static const char *read_symbol(const struct dynamic_symbols *table, size_t index, Elf64_Sym *symbol)
{
    if (index >= table->symbols.size / sizeof *symbol)
        return NULL;
    memcpy(symbol, table->symbols.bytes + index * sizeof *symbol, sizeof *symbol);
    return symbol->st_name < table->strings.size ? (const char *)table->strings.bytes + symbol->st_name
                                                 : NULL;
}

static void add_slots(GHashTable *names, const struct dynamic_symbols *table, struct span relocations,
                      bool are_own)
{
    struct cursor cursor = cursor_over(relocations.bytes, relocations.size, NULL);
    Elf64_Sym symbol;
    for (Elf64_Rela entry; cursor_read(&cursor, &entry, sizeof entry);) {
        const char *name = read_symbol(table, ELF64_R_SYM(entry.r_info), &symbol);
        if (name && *name && (symbol.st_shndx != SHN_UNDEF) == are_own)
            g_hash_table_insert(names, GSIZE_TO_POINTER(entry.r_offset), (gpointer)name);
    }
}

static void add_all_slots(struct import_calls *calls, struct elf_file *binary, bool are_own)
{
    struct dynamic_symbols table = dynamic_symbols_of(binary);
    add_slots(calls->names, &table, elf_file_section(binary, ".rela.plt"), are_own);
    add_slots(calls->names, &table, elf_file_section(binary, ".rela.dyn"), are_own);
}

void import_calls_init(struct import_calls *calls, struct elf_file *binary)
{
    static const char *const sections[CODE_SECTION_COUNT] = {".text", ".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < CODE_SECTION_COUNT; i++) {
        calls->code.bytes[i] = elf_file_section(binary, sections[i]);
        calls->code.addresses[i] = elf_file_section_address(binary, sections[i]);
    }
    calls->processor = processor_find(binary->machine);
    calls->names = g_hash_table_new(NULL, NULL);
    add_all_slots(calls, binary, false);
}

void import_calls_add_own(struct import_calls *calls, struct elf_file *binary)
{
    add_all_slots(calls, binary, true);
}

void import_calls_deinit(struct import_calls *calls)
{
    g_hash_table_unref(calls->names);
}

const char *import_calls_find(const struct import_calls *calls, uint64_t end)
{
    uint64_t slot = calls->processor ? calls->processor->branch_slot(&calls->code, end) : 0;
    return slot ? g_hash_table_lookup(calls->names, GSIZE_TO_POINTER(slot)) : NULL;
}

const char *import_calls_find_jump(const struct import_calls *calls, uint64_t end)
{
    const char *import = import_calls_find(calls, end);
    return import && calls->processor->branch_is_jump(&calls->code, end) ? import : NULL;
}

void exports_add(GHashTable *names, struct elf_file *library, void *value)
{
    struct dynamic_symbols table = dynamic_symbols_of(library);
    Elf64_Sym symbol;
    for (size_t i = 0; i < table.symbols.size / sizeof symbol; i++) {
        const char *name = read_symbol(&table, i, &symbol);
        if (name && symbol.st_shndx != SHN_UNDEF && !g_hash_table_contains(names, name))
            g_hash_table_insert(names, g_strdup(name), value);
    }
}

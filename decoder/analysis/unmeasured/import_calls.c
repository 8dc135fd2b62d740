#include "decoder/analysis/unmeasured/import_calls.h"

#include "decoder/base/cursor.h"

enum { CALL = 0xe8, JUMP = 0xe9, INDIRECT = 0xff, CALL_BY_SLOT = 0x15, JUMP_BY_SLOT = 0x25, STUB_SIZE = 16 };

/* The last six bytes of a call or jump. A direct one has only five. */
struct __attribute__((packed)) branch {
    uint8_t first, second;
    int32_t distance;
};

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

static void add_slots(GHashTable *names, const struct dynamic_symbols *table, struct span relocations)
{
    struct cursor cursor = cursor_over(relocations.bytes, relocations.size, NULL);
    Elf64_Sym symbol;
    for (Elf64_Rela entry; cursor_read(&cursor, &entry, sizeof entry);) {
        const char *name = read_symbol(table, ELF64_R_SYM(entry.r_info), &symbol);
        if (name && *name && symbol.st_shndx == SHN_UNDEF)
            g_hash_table_insert(names, GSIZE_TO_POINTER(entry.r_offset), (gpointer)name);
    }
}

void import_calls_init(struct import_calls *calls, struct elf_file *binary)
{
    static const char *const sections[IMPORT_CALL_SECTIONS] = {".text", ".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < IMPORT_CALL_SECTIONS; i++) {
        calls->code[i] = elf_file_section(binary, sections[i]);
        calls->addresses[i] = elf_file_section_address(binary, sections[i]);
    }
    calls->names = g_hash_table_new(NULL, NULL);
    struct dynamic_symbols table = dynamic_symbols_of(binary);
    add_slots(calls->names, &table, elf_file_section(binary, ".rela.plt"));
    add_slots(calls->names, &table, elf_file_section(binary, ".rela.dyn"));
}

void import_calls_deinit(struct import_calls *calls)
{
    g_hash_table_unref(calls->names);
}

/* Looks in the sections from `first` on. All zero if the bytes are in none of them. */
static struct branch read_branch(const struct import_calls *calls, size_t first, uint64_t end)
{
    struct branch branch = {0};
    for (size_t i = first; i < IMPORT_CALL_SECTIONS; i++) {
        uint64_t offset = end - calls->addresses[i];
        if (offset >= sizeof branch && offset <= calls->code[i].size)
            memcpy(&branch, calls->code[i].bytes + offset - sizeof branch, sizeof branch);
    }
    return branch;
}

static bool uses_slot(struct branch branch)
{
    return branch.first == INDIRECT && (branch.second == CALL_BY_SLOT || branch.second == JUMP_BY_SLOT);
}

const char *import_calls_find(const struct import_calls *calls, uint64_t end)
{
    struct branch branch = read_branch(calls, 0, end);
    if (branch.second == CALL || branch.second == JUMP) {
        /* Linkers put different instructions before a stub's jump. */
        uint64_t stub = end + branch.distance;
        for (size_t size = sizeof branch; size <= STUB_SIZE && !uses_slot(branch); size++) {
            end = stub + size;
            branch = read_branch(calls, 1, end);
        }
    }
    return uses_slot(branch) ? g_hash_table_lookup(calls->names, GSIZE_TO_POINTER(end + branch.distance))
                             : NULL;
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

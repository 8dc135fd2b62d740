#include "decoder/symbols/symbol_table.h"

#include "decoder/base/cursor.h"
#include "decoder/base/number_map.h"
#include "decoder/symbols/ranges.h"

struct symbol_table {
    struct span strings;
    GArray *ranges; /* owned by the offset of a name */
};

const char *const *symbol_table_sections(const struct elf_file *file)
{
    static const char *const full[] = {".symtab", ".strtab", NULL};
    static const char *const dynamic[] = {".dynsym", ".dynstr", NULL};
    return elf_file_has(file, full[0]) ? full : elf_file_has(file, dynamic[0]) ? dynamic : &dynamic[2];
}

enum { RANK_GLOBAL = 1 << 10 };

/* Of several names for one function, the one that callers write: strdup, not __strdup or __GI___strdup. */
static uint32_t rank_of(const Elf64_Sym *symbol, const char *name)
{
    const char *version = strchr(name, '@');
    uint32_t rank = symbol->st_size > 0;
    rank = rank << 1 | (!version || version[1] == '@');
    rank = rank << 3 | (3 - MIN(strspn(name, "_"), 3));
    rank = rank << 8 | (255 - MIN(version ? (size_t)(version - name) : strlen(name), 255));
    return rank | (ELF64_ST_BIND(symbol->st_info) != STB_LOCAL ? RANK_GLOBAL : 0);
}

/* Its ranges are in no order, and may overlap. */
static struct symbol_table *read_symbols(struct elf_file *file, unsigned wanted)
{
    struct symbol_table *table = g_new0(struct symbol_table, 1);
    table->ranges = ranges_new();
    const char *const *sections = symbol_table_sections(file);
    if (!sections[0])
        return table;
    struct span symbols = elf_file_section(file, sections[0]);
    struct span strings = table->strings = elf_file_section(file, sections[1]);
    if (strings.size == 0 || strings.bytes[strings.size - 1] != '\0')
        return table;

    struct cursor cursor = cursor_over(symbols.bytes, symbols.size, NULL);
    for (Elf64_Sym symbol; cursor_read(&cursor, &symbol, sizeof symbol);) {
        unsigned type = ELF64_ST_TYPE(symbol.st_info);
        if ((type == STT_GNU_IFUNC ? STT_FUNC : type) != wanted || symbol.st_shndx == SHN_UNDEF ||
            symbol.st_name >= strings.size || !strings.bytes[symbol.st_name])
            continue;
        uint32_t rank = rank_of(&symbol, (const char *)strings.bytes + symbol.st_name);
        uint64_t end = symbol.st_value + MAX(symbol.st_size, 1);
        ranges_add(table->ranges, (struct range){symbol.st_value, end, symbol.st_name, rank});
    }
    return table;
}

struct symbol_table *symbol_table_of_type(struct elf_file *file, unsigned wanted)
{
    struct symbol_table *table = read_symbols(file, wanted);
    ranges_flatten(table->ranges);
    return table;
}

struct symbol_table *symbol_table_new(struct elf_file *file)
{
    return symbol_table_of_type(file, STT_FUNC);
}

void symbol_table_add_names(struct elf_file *file, enum symbol_choice choice, GHashTable *names)
{
    struct symbol_table *table = read_symbols(file, STT_FUNC);
    const struct range *ranges = (const struct range *)table->ranges->data;
    struct number_map sharers = {0};
    for (size_t i = 0; i < table->ranges->len; i++)
        number_map_put(&sharers, ranges[i].start, number_map_get(&sharers, ranges[i].start) + 1);
    for (size_t i = 0; i < table->ranges->len; i++)
        if (choice == SYMBOLS_ALL || number_map_get(&sharers, ranges[i].start) > 1)
            g_hash_table_add(names, (void *)symbol_table_name(table, &ranges[i]));
    number_map_deinit(&sharers);
    symbol_table_free(table);
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table)
        return;
    g_array_unref(table->ranges);
    g_free(table);
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    uint32_t name = ranges_owner(table->ranges, address);
    return name == NO_INDEX ? NULL : (const char *)table->strings.bytes + name;
}

bool symbol_table_is_global(const struct symbol_table *table, uint64_t address)
{
    size_t before = addresses_up_to(table->ranges, address);
    const struct range *range = before ? &g_array_index(table->ranges, struct range, before - 1) : NULL;
    return range && range->start == address && range->rank & RANK_GLOBAL;
}

const GArray *symbol_table_ranges(const struct symbol_table *table)
{
    return table->ranges;
}

const char *symbol_table_name(const struct symbol_table *table, const struct range *range)
{
    return (const char *)table->strings.bytes + range->owner;
}

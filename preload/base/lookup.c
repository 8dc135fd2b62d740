#include "preload/base/lookup.h"

#include "recorder/elf/dynamic.h"

enum { VERSION_HIDDEN = 0x8000 };

struct symbol_table {
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *gnu_hash, *classic_hash;
    const Elf64_Half *versions;
    uint32_t first;   /* the search passes over those before */
    bool wants_older; /* versions, and not the default one */
};

static struct symbol_table table_of(const struct link_map *module)
{
    struct dynamic_section dynamic;
    dynamic_read(module->l_ld, module->l_addr, &dynamic);
    return (struct symbol_table){(const Elf64_Sym *)dynamic.symbols,
                                 (const char *)dynamic.names,
                                 (const uint32_t *)dynamic.gnu_hash,
                                 (const uint32_t *)dynamic.classic_hash,
                                 (const Elf64_Half *)dynamic.versions,
                                 0,
                                 false};
}

/* Not strcmp: the target may have its own, built with hooks that would come back here. */
static bool same_name(const char *left, const char *right)
{
    for (; *left && *left == *right; left++)
        right++;
    return *left == *right;
}

static bool defines(const struct symbol_table *table, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &table->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           ELF64_ST_TYPE(symbol->st_info) != STT_TLS && index >= table->first &&
           (table->versions && table->versions[index] & VERSION_HIDDEN) == table->wants_older &&
           same_name(table->names + symbol->st_name, name);
}

static uint32_t find_by_gnu_hash(const struct symbol_table *table, const char *name)
{
    uint32_t hash = 5381;
    for (const char *next = name; *next; next++)
        hash = hash * 33 + (unsigned char)*next;
    uint32_t bucket_count = table->gnu_hash[0], first_hashed = table->gnu_hash[1];
    const uint32_t *buckets = table->gnu_hash + 4 + 2 * (size_t)table->gnu_hash[2];
    const uint32_t *chain = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = chain[index - first_hashed];
        if ((link | 1) == (hash | 1) && defines(table, index, name))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

static uint32_t find_index(const struct symbol_table *table, const char *name)
{
    if (!table->symbols || !table->names)
        return 0;
    if (table->gnu_hash)
        return find_by_gnu_hash(table, name);
    uint32_t count = table->classic_hash ? table->classic_hash[1] : 0;
    for (uint32_t index = 1; index < count; index++)
        if (defines(table, index, name))
            return index;
    return 0;
}

const Elf64_Sym *lookup_symbol(const struct link_map *module, const char *name)
{
    struct symbol_table table = table_of(module);
    uint32_t index = find_index(&table, name);
    return index ? &table.symbols[index] : NULL;
}

const Elf64_Sym *lookup_older_version(const struct link_map *module, const Elf64_Sym *current,
                                      const Elf64_Sym *after)
{
    struct symbol_table table = table_of(module);
    table.first = after ? (uint32_t)(after + 1 - table.symbols) : 0;
    table.wants_older = true;
    uint32_t index = find_index(&table, table.names + current->st_name);
    return index ? &table.symbols[index] : NULL;
}

void *lookup_address(const struct link_map *module, const char *name, size_t *size)
{
    const Elf64_Sym *symbol = lookup_symbol(module, name);
    if (!symbol)
        return NULL;
    if (size)
        *size = symbol->st_size;
    uintptr_t address = module->l_addr + symbol->st_value;
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : (void *)address;
}

static bool relocates_with(const struct dynamic_section *dynamic, struct dynamic_table table, size_t first,
                           const char *name)
{
    const Elf64_Rela *relocations = (const Elf64_Rela *)table.address;
    for (size_t i = first; relocations && i < table.size / sizeof *relocations; i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)dynamic->symbols + ELF64_R_SYM(relocations[i].r_info);
        if (symbol->st_shndx == SHN_UNDEF && same_name((const char *)dynamic->names + symbol->st_name, name))
            return true;
    }
    return false;
}

/* By its relocations: an executable that exports nothing has a hash table that says nothing of its symbols.
 */
bool lookup_is_imported(const struct link_map *module, const char *name)
{
    struct dynamic_section dynamic;
    dynamic_read(module->l_ld, module->l_addr, &dynamic);
    return dynamic.symbols && dynamic.names &&
           (relocates_with(&dynamic, dynamic.plt_relocations, 0, name) ||
            relocates_with(&dynamic, dynamic.relocations, dynamic.relative_count, name));
}

bool lookup_is_c_library(const struct link_map *module)
{
    return lookup_symbol(module, "gnu_get_libc_version") != NULL;
}

const struct link_map *lookup_own_module(void)
{
    const struct link_map *module = _r_debug.r_map;
    while (module && module->l_ld != _DYNAMIC)
        module = module->l_next;
    return module;
}

const struct link_map *lookup_earlier_c_library(void)
{
    for (const struct link_map *module = _r_debug.r_map; module && module->l_ld != _DYNAMIC;
         module = module->l_next)
        if (lookup_is_c_library(module))
            return module;
    return NULL;
}

static void *next_definition(const char *name, const struct link_map **definer)
{
    const struct link_map *own = lookup_own_module(), *earlier = lookup_earlier_c_library();
    for (*definer = earlier ? earlier : own; *definer; *definer = (*definer)->l_next) {
        void *address = *definer == own ? NULL : lookup_address(*definer, name, NULL);
        if (address)
            return address;
    }
    return NULL;
}

void *lookup_next(const char *name)
{
    const struct link_map *definer;
    return next_definition(name, &definer);
}

bool lookup_next_is_c_library(const char *name)
{
    const struct link_map *definer;
    return next_definition(name, &definer) && lookup_is_c_library(definer);
}

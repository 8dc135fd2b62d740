#include "decoder/attach/remote_modules.h"

#include <libelf.h>
#include <link.h>
#include <string.h>

enum {
    MOST_DYNAMIC_ENTRIES = 512,
    MOST_SEGMENTS = 32,
    MOST_MODULES = 1 << 14,
    MOST_SYMBOLS = 1 << 20,
    LONGEST_NAME = 64,
    LONGEST_TEXT = 512,
    MOST_WALKS = 100,
    VERSION_HIDDEN = 0x8000
};

static void read_dynamic(pid_t tid, struct remote_module *module)
{
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    size_t count = proc_read_some(tid, module->dynamic, entries, sizeof entries) / sizeof *entries;
    for (const Elf64_Dyn *entry = entries; entry < entries + count && entry->d_tag != DT_NULL; entry++) {
        /* The loader adds the bias in place, unless the section is read-only. */
        uint64_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < module->bias ? module->bias : 0);
        module->symbols = entry->d_tag == DT_SYMTAB ? address : module->symbols;
        module->names = entry->d_tag == DT_STRTAB ? address : module->names;
        module->gnu_hash = entry->d_tag == DT_GNU_HASH ? address : module->gnu_hash;
        module->classic_hash = entry->d_tag == DT_HASH ? address : module->classic_hash;
        module->versions = entry->d_tag == DT_VERSYM ? address : module->versions;
    }
}

static uint32_t word_at(pid_t tid, uint64_t table, uint64_t index)
{
    uint32_t word;
    return proc_read(tid, table + index * sizeof word, &word, sizeof word) ? word : 0;
}

static bool defines(pid_t tid, const struct remote_module *module, uint64_t index, const char *name,
                    Elf64_Sym *symbol)
{
    char found[LONGEST_NAME];
    size_t size = strlen(name) + 1;
    Elf64_Half version = 0;
    if (module->versions)
        proc_read(tid, module->versions + index * sizeof version, &version, sizeof version);
    return !(version & VERSION_HIDDEN) && size <= sizeof found &&
           proc_read(tid, module->symbols + index * sizeof *symbol, symbol, sizeof *symbol) &&
           symbol->st_shndx != SHN_UNDEF && proc_read(tid, module->names + symbol->st_name, found, size) &&
           memcmp(found, name, size) == 0;
}

static bool find_by_gnu_hash(pid_t tid, const struct remote_module *module, const char *name,
                             Elf64_Sym *symbol)
{
    struct {
        uint32_t bucket_count, first_hashed, bloom_words, bloom_shift;
    } head;
    if (!proc_read(tid, module->gnu_hash, &head, sizeof head) || !head.bucket_count)
        return false;
    uint32_t hash = g_str_hash(name); /* the same function: h * 33 + c, from 5381 */
    uint64_t buckets = module->gnu_hash + sizeof head + head.bloom_words * sizeof(uint64_t);
    for (uint32_t index = word_at(tid, buckets, hash % head.bucket_count); index; index++) {
        uint32_t link = word_at(tid, buckets, (uint64_t)head.bucket_count + index - head.first_hashed);
        if ((link | 1) == (hash | 1) && defines(tid, module, index, name, symbol))
            return true;
        if (!link || link & 1)
            break;
    }
    return false;
}

bool remote_symbol_find(pid_t tid, const struct remote_module *module, const char *name, Elf64_Sym *symbol)
{
    if (module->gnu_hash)
        return find_by_gnu_hash(tid, module, name, symbol);
    uint64_t bucket_count = module->classic_hash ? word_at(tid, module->classic_hash, 0) : 0;
    uint32_t index = bucket_count ? word_at(tid, module->classic_hash, 2 + elf_hash(name) % bucket_count) : 0;
    for (unsigned steps = 0; index && steps < MOST_SYMBOLS; steps++) {
        if (defines(tid, module, index, name, symbol))
            return true;
        index = word_at(tid, module->classic_hash, 2 + bucket_count + index);
    }
    return false;
}

uint64_t remote_symbol_address(pid_t tid, const struct remote_module *module, const char *name)
{
    Elf64_Sym symbol;
    return remote_symbol_find(tid, module, name, &symbol) ? module->bias + symbol.st_value : 0;
}

char *remote_text(pid_t tid, uint64_t address)
{
    char text[LONGEST_TEXT];
    return g_strndup(text, proc_read_some(tid, address, text, sizeof text));
}

/* The first link_map, if the loader starts at `base`. */
static uint64_t first_map_of(pid_t tid, uint64_t base)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!proc_read(tid, base, &header, sizeof header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MOST_SEGMENTS ||
        !proc_read(tid, base + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return 0;
    struct remote_module loader = {.bias = base};
    for (unsigned i = 0; i < header.e_phnum; i++)
        loader.dynamic = segments[i].p_type == PT_DYNAMIC ? base + segments[i].p_vaddr : loader.dynamic;
    read_dynamic(tid, &loader);
    struct r_debug debug;
    return proc_read(tid, remote_symbol_address(tid, &loader, "_r_debug"), &debug, sizeof debug)
               ? (uintptr_t)debug.r_map
               : 0;
}

/* False if the list changed under us. */
static bool walk(pid_t tid, uint64_t address, GArray *modules)
{
    g_array_set_size(modules, 0);
    for (uint64_t previous = 0; address && modules->len < MOST_MODULES;) {
        struct link_map map;
        if (!proc_read(tid, address, &map, sizeof map) || (uintptr_t)map.l_prev != previous)
            return false;
        struct remote_module module = {.map = address, .bias = map.l_addr, .dynamic = (uintptr_t)map.l_ld};
        g_array_append_val(modules, module);
        previous = address;
        address = (uintptr_t)map.l_next;
    }
    return true;
}

GArray *remote_modules_list(pid_t tid, const GArray *mappings)
{
    GArray *modules = g_array_new(false, false, sizeof(struct remote_module));
    uint64_t first = 0;
    for (unsigned i = mappings->len; !first && i-- > 0;) {
        const struct maps_line *mapping = &g_array_index(mappings, struct maps_line, i);
        if (mapping->offset == 0 && strstr(mapping->path, "/ld-"))
            first = first_map_of(tid, mapping->start);
    }
    for (unsigned walks = 0; walks < MOST_WALKS && !walk(tid, first, modules);)
        walks++;
    for (unsigned i = 0; i < modules->len; i++)
        read_dynamic(tid, &g_array_index(modules, struct remote_module, i));
    return modules;
}

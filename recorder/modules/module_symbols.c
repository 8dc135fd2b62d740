#include "recorder/modules/module_symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "recorder/elf/eh_frame.h"
#include "recorder/os/clock.h"
#include "recorder/os/os.h"
#include "recorder/store/problems.h"

struct mapped_file {
    const uint8_t *bytes;
    size_t size;
};

/* Empty if the file cannot be read. */
static struct mapped_file map_file(const char *path)
{
    long descriptor = os_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return (struct mapped_file){0};
    struct stat status = {0};
    long address = -1;
    if (os_call(SYS_fstat, descriptor, &status) == 0 && S_ISREG(status.st_mode))
        address = os_call(SYS_mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    os_call(SYS_close, descriptor);
    if (address == -ENOMEM)
        problem_note(false,
                     "there was no memory to read the symbols of %s, so an allocator, a script runtime "
                     "or a chosen function inside it may have been missed",
                     path);
    return address < 0 ? (struct mapped_file){0}
                       : (struct mapped_file){(const uint8_t *)address, (size_t)status.st_size};
}

static const void *part_of(struct mapped_file file, uint64_t offset, uint64_t size)
{
    return offset <= file.size && size <= file.size - offset ? file.bytes + offset : NULL;
}

static bool segment_matches(const struct loaded_module *module, struct mapped_file file,
                            const Elf64_Phdr *segment)
{
    const void *stored = part_of(file, segment->p_offset, segment->p_filesz);
    return stored && memcmp(stored, (const void *)(module->bias + segment->p_vaddr), segment->p_filesz) == 0;
}

/* The notes hold the build id; the program headers stand in where there is none. */
static bool is_file_of(const struct loaded_module *module, struct mapped_file file, const Elf64_Ehdr *header)
{
    size_t size = module->segment_count * sizeof(Elf64_Phdr);
    const void *segments = part_of(file, header->e_phoff, size);
    if (!segments || memcmp(segments, module->segments, size) != 0)
        return false;
    for (unsigned i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == PT_NOTE && !segment_matches(module, file, &module->segments[i]))
            return false;
    return true;
}

enum { SYMBOLS_PER_GLANCE = 64 /* at the clock */ };

static void visit_table(const struct loaded_module *module, struct mapped_file file, const Elf64_Shdr *table,
                        const Elf64_Shdr *strings, struct symbol_slice *slice, symbol_visitor *visit,
                        void *context)
{
    const Elf64_Sym *symbols = part_of(file, table->sh_offset, table->sh_size);
    const char *names = part_of(file, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || strings->sh_size == 0 || names[strings->sh_size - 1] != 0)
        return;
    size_t count = table->sh_size / sizeof *symbols, first = slice->done - slice->passed;
    slice->passed += count;
    for (size_t i = first; i < count && !slice->is_cut; i++) {
        slice->is_cut = ++slice->done % SYMBOLS_PER_GLANCE == 0 && slice->deadline &&
                        clock_monotonic_ns() > slice->deadline;
        const Elf64_Sym *symbol = &symbols[i];
        unsigned type = ELF64_ST_TYPE(symbol->st_info);
        if ((type == STT_FUNC || type == STT_OBJECT) && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_shndx != SHN_ABS && symbol->st_name < strings->sh_size)
            visit(context, &(struct module_symbol){names + symbol->st_name, module->bias + symbol->st_value,
                                                   symbol->st_size, type == STT_FUNC,
                                                   ELF64_ST_BIND(symbol->st_info) != STB_LOCAL});
    }
}

static void unmap_file(struct mapped_file file)
{
    if (file.bytes)
        os_unmap((void *)file.bytes, file.size);
}

struct sections {
    const Elf64_Shdr *headers;
    unsigned count, names;
};

static struct sections sections_of(struct mapped_file file)
{
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    const Elf64_Shdr *headers =
        header ? part_of(file, header->e_shoff, header->e_shnum * sizeof *headers) : NULL;
    return headers ? (struct sections){headers, header->e_shnum, header->e_shstrndx} : (struct sections){0};
}

/* Returns whether it has the full table, which `strip` removes. */
static bool visit_tables(const struct loaded_module *module, struct mapped_file file,
                         struct symbol_slice *slice, symbol_visitor *visit, void *context)
{
    struct sections sections = sections_of(file);
    bool has_all = false;
    for (const Elf64_Shdr *table = sections.headers; table < sections.headers + sections.count; table++) {
        if ((table->sh_type == SHT_SYMTAB || table->sh_type == SHT_DYNSYM) && table->sh_link < sections.count)
            visit_table(module, file, table, &sections.headers[table->sh_link], slice, visit, context);
        has_all |= table->sh_type == SHT_SYMTAB;
    }
    return has_all;
}

/* Empty unless it is still the one that was loaded. */
static struct mapped_file map_own_file(const struct loaded_module *module)
{
    struct mapped_file file = map_file(module->path);
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    if (header && is_file_of(module, file, header))
        return file;
    unmap_file(file);
    return (struct mapped_file){0};
}

void module_symbols_visit_slice(const struct loaded_module *module, struct symbol_slice *slice,
                                symbol_visitor *visit, void *context)
{
    struct mapped_file file = map_own_file(module);
    *slice = (struct symbol_slice){.deadline = slice->deadline, .done = slice->done};
    visit_tables(module, file, slice, visit, context);
    unmap_file(file);
}

void module_symbols_visit(const struct loaded_module *module, symbol_visitor *visit, void *context)
{
    module_symbols_visit_slice(module, &(struct symbol_slice){0}, visit, context);
}

/* The file's name in .gnu_debuglink, or NULL. */
static const char *debug_link_of(struct mapped_file file)
{
    static const char wanted[] = ".gnu_debuglink";
    struct sections sections = sections_of(file);
    for (unsigned i = 0; sections.names < sections.count && i < sections.count; i++) {
        const Elf64_Shdr *section = &sections.headers[i];
        const char *name =
            part_of(file, sections.headers[sections.names].sh_offset + section->sh_name, sizeof wanted);
        const char *link = part_of(file, section->sh_offset, section->sh_size);
        if (name && link && memcmp(name, wanted, sizeof wanted) == 0 && memchr(link, 0, section->sh_size))
            return link;
    }
    return NULL;
}

/* objcopy keeps the header of each loaded section, and the notes with the build id. */
static bool was_split_from(struct mapped_file debug, struct mapped_file file)
{
    struct sections own = sections_of(file), kept = sections_of(debug);
    for (unsigned i = 0; i < own.count; i++) {
        const Elf64_Shdr *section = &own.headers[i];
        if (!(section->sh_flags & SHF_ALLOC))
            continue;
        if (i >= kept.count || kept.headers[i].sh_addr != section->sh_addr ||
            kept.headers[i].sh_size != section->sh_size)
            return false;
        const void *note = part_of(file, section->sh_offset, section->sh_size);
        const void *kept_note = part_of(debug, kept.headers[i].sh_offset, section->sh_size);
        if (kept.headers[i].sh_type == SHT_NOTE &&
            (!note || !kept_note || memcmp(note, kept_note, section->sh_size) != 0))
            return false;
    }
    return true;
}

#define DEBUG_ROOT "/usr/lib/debug"

enum { DEBUG_PLACE_COUNT = 4 };

/* Where debuggers look. False if this module has nothing to be found by there. */
static bool name_debug_file(const struct loaded_module *module, const char *link, unsigned place, char *path)
{
    if (place == 0) {
        char *end = stpcpy(path, DEBUG_ROOT "/.build-id/");
        for (unsigned i = 0; i < module->build_id_size; i++)
            end += snprintf(end, sizeof "00/", i ? "%02x" : "%02x/", module->build_id[i]);
        strcpy(end, ".debug");
        return module->build_id_size > 0;
    }
    int folder_size = (int)(basename(module->file) - module->file);
    return link && snprintf(path, PATH_MAX, "%s%.*s%s%s", place == 3 ? DEBUG_ROOT : "", folder_size,
                            module->file, place == 2 ? ".debug/" : "", link) < PATH_MAX;
}

bool module_symbols_visit_with_debug_file(const struct loaded_module *module, struct symbol_slice *slice,
                                          symbol_visitor *visit, void *context)
{
    struct mapped_file file = map_own_file(module);
    *slice = (struct symbol_slice){.deadline = slice->deadline, .done = slice->done};
    bool has_all = visit_tables(module, file, slice, visit, context);
    for (unsigned place = 0; file.bytes && !has_all && place < DEBUG_PLACE_COUNT; place++) {
        char path[PATH_MAX];
        if (!name_debug_file(module, debug_link_of(file), place, path))
            continue;
        struct mapped_file debug = map_file(path);
        has_all = was_split_from(debug, file) && visit_tables(module, debug, slice, visit, context);
        unmap_file(debug);
    }
    unmap_file(file);
    return has_all;
}

uintptr_t module_find_bytes(const struct loaded_module *module, const void *bytes, size_t size)
{
    for (unsigned i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        const void *start = (const void *)(module->bias + segment->p_vaddr);
        bool is_constant = segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R;
        const void *found = is_constant ? memmem(start, segment->p_filesz, bytes, size) : NULL;
        if (found)
            return (uintptr_t)found;
    }
    return 0;
}

struct code_range module_function_around(uintptr_t address)
{
    const struct loaded_module *module = modules_find(address);
    if (!module)
        return (struct code_range){0};
    struct eh_frame_index index = eh_frame_index_of(module);
    size_t next = eh_frame_index_search(&index, address);
    if (next == 0)
        return (struct code_range){0};
    return (struct code_range){eh_frame_index_function(&index, next - 1),
                               next < index.count ? eh_frame_index_function(&index, next) : module->end};
}

#include "recorder/modules/module_symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "recorder/elf/eh_frame.h"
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
                     "there was no memory to read the symbols of %s, so an allocator or a script runtime "
                     "inside it may have been missed",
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

static void visit_table(const struct loaded_module *module, struct mapped_file file, const Elf64_Shdr *table,
                        const Elf64_Shdr *strings, symbol_visitor *visit, void *context)
{
    const Elf64_Sym *symbols = part_of(file, table->sh_offset, table->sh_size);
    const char *names = part_of(file, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || strings->sh_size == 0 || names[strings->sh_size - 1] != 0)
        return;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        unsigned type = ELF64_ST_TYPE(symbol->st_info);
        if ((type == STT_FUNC || type == STT_OBJECT) && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_shndx != SHN_ABS && symbol->st_name < strings->sh_size)
            visit(context, &(struct module_symbol){names + symbol->st_name, module->bias + symbol->st_value,
                                                   symbol->st_size, type == STT_FUNC});
    }
}

void module_symbols_visit(const struct loaded_module *module, symbol_visitor *visit, void *context)
{
    struct mapped_file file = map_file(module->path);
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    const Elf64_Shdr *sections = header && is_file_of(module, file, header)
                                     ? part_of(file, header->e_shoff, header->e_shnum * sizeof *sections)
                                     : NULL;
    for (unsigned i = 0; sections && i < header->e_shnum; i++) {
        const Elf64_Shdr *table = &sections[i];
        if ((table->sh_type == SHT_SYMTAB || table->sh_type == SHT_DYNSYM) &&
            table->sh_link < header->e_shnum)
            visit_table(module, file, table, &sections[table->sh_link], visit, context);
    }
    if (file.bytes)
        os_unmap((void *)file.bytes, file.size);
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

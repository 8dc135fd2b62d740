#include "preload/rewrite/instructions/embedded_library.h"

#include <string.h>
#include <sys/mman.h>

#include "recorder/elf/dynamic.h"
#include "recorder/os/os.h"
#include "relocations.h"

static const char *prepare_segment(struct embedded_library *library, const Elf64_Phdr *segment)
{
    uintptr_t address = library->map.l_addr + segment->p_vaddr, start = os_page_of(address);
    if (segment->p_type == PT_TLS)
        return "it has thread-local variables";
    if (segment->p_type == PT_DYNAMIC)
        library->map.l_ld = (Elf64_Dyn *)address;
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) &&
        os_call(SYS_mprotect, start, address + segment->p_memsz - start, PROT_READ | PROT_WRITE) != 0)
        return "the system did not let its data be written";
    return NULL;
}

static void protect_relocated_data(const struct embedded_library *library, const Elf64_Phdr *segment)
{
    uintptr_t address = library->map.l_addr + segment->p_vaddr, start = os_page_of(address);
    if (segment->p_type == PT_GNU_RELRO)
        os_call(SYS_mprotect, start, os_page_of(address + segment->p_memsz) - start, PROT_READ);
}

static const char *resolve(struct embedded_library *library, const Elf64_Sym *symbol, const char *name,
                           uintptr_t *address)
{
    if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) {
        *address = library->map.l_addr + symbol->st_value;
        return NULL;
    }
    *address = 0;
    for (size_t i = 0; i < library->import_count; i++)
        if (strcmp(name, library->imports[i].name) == 0)
            *address = (uintptr_t)library->imports[i].address;
    if (*address || (symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_WEAK))
        return NULL;
    library->culprit = name;
    return "it needs a function that libtrace does not provide: ";
}

static const char *relocate(struct embedded_library *library, const struct dynamic_section *dynamic,
                            struct dynamic_table table)
{
    const Elf64_Rela *entries = (const Elf64_Rela *)table.address;
    for (size_t i = 0; i < table.size / sizeof *entries; i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)dynamic->symbols + ELF64_R_SYM(entries[i].r_info);
        unsigned type = ELF64_R_TYPE(entries[i].r_info);
        uintptr_t value = library->map.l_addr;
        const char *failure = NULL;
        if (type == R_X86_64_NONE)
            continue;
        if (relocation_stores_symbol(type))
            failure = resolve(library, symbol, (const char *)dynamic->names + symbol->st_name, &value);
        else if (type != R_X86_64_RELATIVE)
            failure = "it has a kind of relocation that libtrace does not apply";
        if (failure)
            return failure;
        *(uintptr_t *)(library->image + entries[i].r_offset) = value + (uintptr_t)entries[i].r_addend;
    }
    return NULL;
}

static void add_bias(void *image, uint64_t offset)
{
    *(uintptr_t *)((uint8_t *)image + offset) += (uintptr_t)image;
}

static const char *relocate_all(struct embedded_library *library)
{
    struct dynamic_section dynamic;
    dynamic_read(library->map.l_ld, library->map.l_addr, &dynamic);
    if (dynamic.has_text_relocations)
        return "its code is not position-independent";
    dynamic_visit_packed((const uint64_t *)dynamic.packed_relocations.address,
                         dynamic.packed_relocations.size / sizeof(uint64_t), add_bias, library->image);
    const char *failure = relocate(library, &dynamic, dynamic.relocations);
    return failure ? failure : relocate(library, &dynamic, dynamic.plt_relocations);
}

const char *embedded_library_link(struct embedded_library *library)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)library->image;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(library->image + header->e_phoff);
    const char *failure = NULL;
    library->map.l_addr = (uintptr_t)library->image;
    library->culprit = "";
    for (unsigned i = 0; i < header->e_phnum && !failure; i++)
        failure = prepare_segment(library, &segments[i]);
    failure = failure ? failure : relocate_all(library);
    for (unsigned i = 0; i < header->e_phnum && !failure; i++)
        protect_relocated_data(library, &segments[i]);
    return failure;
}

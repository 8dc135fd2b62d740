#include "recorder/base/preloadable.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#include "cpu.h"

#define MUSL_LOADER "ld-musl"
#define GLIBC_LOADER "ld-linux"

/* The program headers of either class. In both, each starts with its type. */
struct segments {
    size_t offset, count, entry_size;
};

static struct segments segments_of(const Elf64_Ehdr *header)
{
    const Elf32_Ehdr *narrow = (const Elf32_Ehdr *)header;
    if (header->e_ident[EI_CLASS] == ELFCLASS64)
        return (struct segments){header->e_phoff, header->e_phnum, sizeof(Elf64_Phdr)};
    return (struct segments){narrow->e_phoff, narrow->e_phnum, sizeof(Elf32_Phdr)};
}

static const char *find_loader_segment(const char *start, struct segments segments)
{
    for (size_t i = 0; i < segments.count; i++) {
        const char *segment = start + segments.offset + i * segments.entry_size;
        Elf64_Word type;
        memcpy(&type, segment, sizeof type);
        if (type == PT_INTERP)
            return segment;
    }
    return NULL;
}

static bool names_musl(const char *start, size_t size, const char *loader_segment)
{
    Elf64_Phdr loader;
    memcpy(&loader, loader_segment, sizeof loader);
    return loader.p_offset <= size && loader.p_filesz <= size - loader.p_offset &&
           memmem(start + loader.p_offset, loader.p_filesz, MUSL_LOADER, strlen(MUSL_LOADER));
}

enum program_kind preloadable_kind(const char *name, const void *start, size_t size)
{
    const Elf64_Ehdr *header = start;
    if (size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return PROGRAM_ORDINARY;
    bool is_native = header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == CPU_ELF_MACHINE;
    enum program_kind if_dynamic = is_native ? PROGRAM_ORDINARY : PROGRAM_FOREIGN;
    struct segments segments = segments_of(header);
    if (segments.offset > size || segments.count * segments.entry_size > size - segments.offset)
        return if_dynamic;
    const char *loader = find_loader_segment(start, segments);
    /* The loader itself names none, and can be run as a program. */
    if (!loader)
        return strstr(basename(name), GLIBC_LOADER) ? if_dynamic : PROGRAM_STATIC;
    return is_native && names_musl(start, size, loader) ? PROGRAM_FOREIGN : if_dynamic;
}

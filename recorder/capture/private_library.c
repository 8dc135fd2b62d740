#include "recorder/capture/private_library.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "recorder/os/os.h"

enum {
    SEGMENT_MAX = 16,
    /* DT_RELRSZ and DT_RELR, which glibc 2.35 does not name. */
    PACKED_SIZE_TAG = 35,
    PACKED_TABLE_TAG = 36
};

struct headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[SEGMENT_MAX];
};

static bool read_headers(long descriptor, struct headers *headers)
{
    return os_call(SYS_pread64, descriptor, headers, sizeof *headers, 0) == sizeof *headers &&
           memcmp(headers->file.e_ident, ELFMAG, SELFMAG) == 0 && headers->file.e_machine == EM_X86_64 &&
           headers->file.e_type == ET_DYN && headers->file.e_phoff == sizeof headers->file &&
           headers->file.e_phnum <= SEGMENT_MAX;
}

/* Code is mapped from the file, which a ban on new executable memory still allows. */
static bool map_segment(uint8_t *base, long descriptor, const Elf64_Phdr *segment)
{
    if (segment->p_flags & PF_W)
        return os_call(SYS_pread64, descriptor, base + segment->p_vaddr, segment->p_filesz,
                       segment->p_offset) == (long)segment->p_filesz;
    size_t lead = segment->p_vaddr % OS_PAGE_SIZE;
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return os_call(SYS_mmap, base + segment->p_vaddr - lead, segment->p_filesz + lead, protection,
                   MAP_PRIVATE | MAP_FIXED, descriptor, segment->p_offset - lead) > 0;
}

/* Returns the dynamic section. */
static const Elf64_Dyn *map_segments(struct private_library *library, long descriptor)
{
    struct headers headers;
    if (!read_headers(descriptor, &headers))
        return NULL;
    const Elf64_Phdr *end = headers.segments + headers.file.e_phnum;
    size_t size = 0;
    for (const Elf64_Phdr *segment = headers.segments; segment < end; segment++)
        if (segment->p_type == PT_LOAD)
            size = round_up(segment->p_vaddr + segment->p_memsz, OS_PAGE_SIZE);
    if (!(library->base = os_map(size)))
        return NULL;
    const Elf64_Dyn *dynamic = NULL;
    for (const Elf64_Phdr *segment = headers.segments; segment < end; segment++) {
        if (segment->p_type == PT_DYNAMIC)
            dynamic = (const Elf64_Dyn *)(library->base + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && !map_segment(library->base, descriptor, segment)) {
            os_unmap(library->base, size);
            return NULL;
        }
    }
    return dynamic;
}

static bool relocate(const struct private_library *library, uint64_t table, uint64_t size,
                     import_finder *find_import)
{
    const Elf64_Rela *entry = (const Elf64_Rela *)(library->base + table);
    for (const Elf64_Rela *end = entry + size / sizeof *entry; entry < end; entry++) {
        const Elf64_Sym *symbol = &library->symbols[ELF64_R_SYM(entry->r_info)];
        unsigned type = ELF64_R_TYPE(entry->r_info);
        uint8_t *value = library->base + symbol->st_value;
        if (type == R_X86_64_DTPMOD64 || type == R_X86_64_DTPOFF64 || type == R_X86_64_NONE)
            continue;
        if (type != R_X86_64_RELATIVE && type != R_X86_64_GLOB_DAT && type != R_X86_64_JUMP_SLOT &&
            type != R_X86_64_64)
            return false;
        if (type != R_X86_64_RELATIVE && symbol->st_shndx == SHN_UNDEF)
            value = find_import(library->names + symbol->st_name, ELF64_ST_BIND(symbol->st_info) == STB_WEAK);
        *(uintptr_t *)(library->base + entry->r_offset) = (uintptr_t)value + (uintptr_t)entry->r_addend;
    }
    return true;
}

/* An even entry is an address; an odd one has a bit for each of the next 63 words. */
static void relocate_packed(uint8_t *base, uint64_t table, uint64_t size)
{
    const uint64_t *entries = (const uint64_t *)(base + table);
    uintptr_t *next = (uintptr_t *)base;
    for (size_t i = 0; i < size / sizeof *entries; i++) {
        bool is_bitmap = entries[i] & 1;
        uintptr_t *word = is_bitmap ? next : (uintptr_t *)(base + entries[i]);
        next = word + (is_bitmap ? 63 : 1);
        for (uint64_t bits = is_bitmap ? entries[i] >> 1 : 1; bits; bits >>= 1, word++)
            if (bits & 1)
                *word += (uintptr_t)base;
    }
}

bool private_library_open(struct private_library *library, const char *path, import_finder *find_import)
{
    long descriptor = os_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const Elf64_Dyn *entry = map_segments(library, descriptor);
    os_call(SYS_close, descriptor);
    uint64_t values[PACKED_TABLE_TAG + 1] = {0};
    for (; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag >= 0 && entry->d_tag <= PACKED_TABLE_TAG)
            values[entry->d_tag] = entry->d_un.d_val;
    if (!values[DT_SYMTAB] || values[DT_STRTAB] < values[DT_SYMTAB])
        return false;
    relocate_packed(library->base, values[PACKED_TABLE_TAG], values[PACKED_SIZE_TAG]);
    library->symbols = (const Elf64_Sym *)(library->base + values[DT_SYMTAB]);
    library->names = (const char *)(library->base + values[DT_STRTAB]);
    return relocate(library, values[DT_RELA], values[DT_RELASZ], find_import) &&
           relocate(library, values[DT_JMPREL], values[DT_PLTRELSZ], find_import);
}

/* The linker puts the names right after the symbols. */
void *private_library_find(const struct private_library *library, const char *name)
{
    for (const Elf64_Sym *symbol = library->symbols; (const char *)(symbol + 1) <= library->names; symbol++)
        if (symbol->st_shndx != SHN_UNDEF && strcmp(library->names + symbol->st_name, name) == 0)
            return library->base + symbol->st_value;
    return NULL;
}

#include "preload/rewrite/selection/debug_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "recorder/os/os.h"

const char *debug_file_string(struct reader *reader)
{
    const uint8_t *start = reader->next;
    const uint8_t *zero = reader_has_more(reader) ? memchr(start, 0, (size_t)(reader->end - start)) : NULL;
    if (!zero) {
        reader_fail(reader);
        return NULL;
    }
    reader->next = zero + 1;
    return (const char *)start;
}

static bool copy_from(struct reader whole, uint64_t offset, void *destination, size_t size)
{
    struct reader rest = debug_file_from(whole, offset), part = reader_part(&rest, size);
    if (!part.failed)
        memcpy(destination, part.next, size);
    return !part.failed;
}

static struct reader contents_of(const struct debug_file *file, const Elf64_Shdr *section)
{
    struct reader rest = debug_file_from(file->whole, section->sh_offset);
    return reader_part(&rest, section->sh_type == SHT_NOBITS ? 0 : section->sh_size);
}

static void take_section(struct debug_file *file, const char *name, const Elf64_Shdr *section)
{
#define TAKE(member, wanted)                                     \
    if (strcmp(name, wanted) == 0) {                             \
        file->member = contents_of(file, section);               \
        file->is_opaque |= (section->sh_flags & SHF_COMPRESSED); \
    }
    DEBUG_FILE_SECTIONS(TAKE)
#undef TAKE
    file->is_opaque |= strcmp(name, ".zdebug_info") == 0 || strcmp(name, ".gnu_debugaltlink") == 0 ||
                       strcmp(name, ".debug_sup") == 0;
}

static void find_sections(struct debug_file *file)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    if (!copy_from(file->whole, 0, &header, sizeof header) ||
        !copy_from(file->whole, header.e_shoff + header.e_shstrndx * sizeof section, &section,
                   sizeof section))
        return;
    struct reader names = contents_of(file, &section);
    for (size_t i = 0; i < header.e_shnum; i++) {
        if (!copy_from(file->whole, header.e_shoff + i * sizeof section, &section, sizeof section))
            return;
        struct reader rest = debug_file_from(names, section.sh_name);
        const char *name = debug_file_string(&rest);
        if (name)
            take_section(file, name, &section);
    }
}

bool debug_file_open(struct debug_file *file, const char *path)
{
    *file = (struct debug_file){0};
    long descriptor = os_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    struct stat status;
    long start = os_call(SYS_fstat, descriptor, &status) == 0 && S_ISREG(status.st_mode)
                     ? os_call(SYS_mmap, 0, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                     : -1;
    os_call(SYS_close, descriptor);
    if (start < 0)
        return false;
    file->whole =
        (struct reader){.next = (const uint8_t *)start, .end = (const uint8_t *)start + status.st_size};
    find_sections(file);
    return true;
}

void debug_file_close(struct debug_file *file)
{
    if (file->whole.next)
        os_unmap((void *)file->whole.next, (size_t)(file->whole.end - file->whole.next));
    *file = (struct debug_file){0};
}

#include "recorder/modules/module_identity.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

#include "recorder/base/content_hash.h"
#include "recorder/base/system_path.h"
#include "recorder/elf/dynamic.h"
#include "recorder/format/stack_records.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"

enum { SCRATCH_SIZE = 2 * PATH_MAX };

static uintptr_t auxiliary_value(unsigned long type)
{
    int saved_errno = errno;
    uintptr_t value = getauxval(type);
    errno = saved_errno;
    return value;
}

static void find_segments(struct loaded_module *module, const struct dl_find_object *object)
{
    const Elf64_Ehdr *header = object->dlfo_map_start;
    if (module->is_executable) {
        module->segments = (const Elf64_Phdr *)auxiliary_value(AT_PHDR);
        module->segment_count = (unsigned)auxiliary_value(AT_PHNUM);
    } else if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
               header->e_phoff < (size_t)((char *)object->dlfo_map_end - (char *)header)) {
        module->segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
        module->segment_count = header->e_phnum;
    }
}

static void read_build_id(struct loaded_module *module, const Elf64_Phdr *segment)
{
    const uint8_t *notes = (const uint8_t *)(module->bias + segment->p_vaddr);
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t offset = 0; offset + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + offset);
        size_t contents = round_up(offset + sizeof *note + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            contents + note->n_descsz <= segment->p_filesz && note->n_descsz <= MODULE_BUILD_ID_MAX &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            module->build_id_size = (uint8_t)note->n_descsz;
            memcpy(module->build_id, notes + contents, note->n_descsz);
        }
        offset = round_up(contents + note->n_descsz, alignment);
    }
}

static void read_segments(struct loaded_module *module)
{
    for (const Elf64_Phdr *segment = module->segments; segment < module->segments + module->segment_count;
         segment++) {
        uintptr_t start = module->bias + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && start < module->start)
            module->start = start;
        if (segment->p_type == PT_LOAD && end > module->end)
            module->end = end;
        if (segment->p_type == PT_NOTE && os_is_readable((const void *)start))
            read_build_id(module, segment);
    }
}

static const char *executable_name(char *scratch)
{
    /* Where the loader itself was the command, the kernel's link names the loader. */
    if (auxiliary_value(AT_BASE) &&
        os_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", scratch, PATH_MAX - 1) > 0)
        return scratch;
    const char *name = (const char *)auxiliary_value(AT_EXECFN);
    return name ? name : "";
}

/* A name with no slash, such as the vDSO's, is no file. */
static const char *absolute_name(const char *name, bool is_file, char *scratch)
{
    size_t size = strlen(name) + 1;
    long prefix = name[0] != '/' && is_file && size < PATH_MAX ? os_call(SYS_getcwd, scratch, PATH_MAX) : 0;
    if (prefix <= 0)
        return name;
    size_t skipped = strncmp(name, "./", 2) == 0 ? 2 : 0;
    scratch[prefix - 1] = '/';
    memcpy(scratch + prefix, name + skipped, size - skipped);
    return scratch;
}

static char *copy_path(const struct loaded_module *module, const char *name)
{
    if (name[0] == '/')
        return memory_copy_text(name);
    char *scratch = memory_allocate(SCRATCH_SIZE);
    if (!scratch)
        return NULL;
    if (module->is_executable)
        name = executable_name(scratch);
    bool is_file = module->is_executable || module->start != auxiliary_value(AT_SYSINFO_EHDR);
    char *path = memory_copy_text(absolute_name(name, is_file, scratch));
    memory_free(scratch, SCRATCH_SIZE);
    return path;
}

/* Not snprintf, which is too much for a small stack. */
static char *put_hexadecimal(char *text, uintptr_t value)
{
    for (int shift = (63 - __builtin_clzl(value | 1)) & ~3; shift >= 0; shift -= 4)
        *text++ = "0123456789abcdef"[value >> shift & 15];
    return text;
}

/* A link to a plugin or to a release's directory may lead elsewhere by the time of the report, and a relative
 * name may have been given in another working directory. The kernel knows which file it mapped. */
static const char *copy_file(const struct loaded_module *module)
{
    const Elf64_Phdr *first = module->segments, *end = first + module->segment_count;
    while (first < end && first->p_type != PT_LOAD)
        first++;
    bool is_in_doubt = first < end && !module->is_executable && !module->is_recorder &&
                       module->path[0] == '/' && !system_path_holds(module->path);
    char *scratch = is_in_doubt ? memory_allocate(SCRATCH_SIZE) : NULL;
    if (!scratch)
        return module->path;
    char *link = scratch + PATH_MAX, *next = stpcpy(link, "/proc/self/map_files/");
    next = put_hexadecimal(next, module->start);
    *next++ = '-';
    put_hexadecimal(next, round_up(module->bias + first->p_vaddr + first->p_filesz, os_page_size()));
    bool is_known = os_call(SYS_readlinkat, AT_FDCWD, link, scratch, PATH_MAX - 1) > 0 &&
                    !strstr(scratch, " (deleted)") && strcmp(scratch, module->path) != 0;
    const char *file = is_known ? memory_copy_text(scratch) : NULL;
    memory_free(scratch, SCRATCH_SIZE);
    return file ? file : module->path;
}

bool module_identify(struct loaded_module *module, const struct dl_find_object *object)
{
    const struct link_map *map = object->dlfo_link_map;
    module->start = (uintptr_t)object->dlfo_map_start;
    module->end = (uintptr_t)object->dlfo_map_end;
    module->bias = map->l_addr;
    module->dynamic = map->l_ld;
    module->unwind_index = object->dlfo_eh_frame;
    module->is_executable = map == _r_debug.r_map;
    find_segments(module, object);
    read_segments(module);
    module->is_recorder = (uintptr_t)module_identify - module->start < module->end - module->start;
    module->path = copy_path(module, map->l_name);
    module->file = module->path ? copy_file(module) : NULL;
    return module->path != NULL;
}

uint64_t module_hash_contents(const struct loaded_module *module)
{
    uint64_t hash = 0;
    /* Such a module's code differs from its file's. */
    if (dynamic_of_module(module).has_text_relocations)
        return 0;
    for (unsigned i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (content_hash_covers(segment))
            hash = content_hash_add(hash, (const void *)(module->bias + segment->p_vaddr), segment->p_filesz);
    }
    return hash;
}

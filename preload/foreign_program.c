#include "preload/foreign_program.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "recorder/os/environment.h"
#include "recorder/os/os.h"
#include "recorder/session/inherited_environment.h"

#define MUSL_LOADER "/ld-musl"
#define DEFAULT_PATH "/bin:/usr/bin"

/* Linkers put the loader's name right after the headers. One buffer holds the path and then those bytes, as
 * this may run on a small stack. */
enum { ROOM = 1024 };

static bool is_program(const char *path)
{
    struct stat status;
    return os_call(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
           status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

static bool search(const char *name, char *path)
{
    const char *list = environment_find(environment_variables(), "PATH");
    for (list = list ? list : DEFAULT_PATH; *list; list += *list == ':') {
        size_t size = strcspn(list, ":");
        if (size + strlen(name) + 2 <= ROOM) {
            stpcpy(stpcpy(mempcpy(path, list, size), size ? "/" : ""), name);
            if (is_program(path))
                return true;
        }
        list += size;
    }
    return false;
}

/* False unless all program headers are within `size`. */
static bool lacks_loader(const char *start, size_t size)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
    if (size < sizeof *header || header->e_phoff != sizeof *header ||
        sizeof *header + header->e_phnum * sizeof(Elf64_Phdr) > size)
        return false;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(header + 1);
    for (unsigned index = 0; index < header->e_phnum; index++)
        if (segments[index].p_type == PT_INTERP)
            return false;
    return true;
}

enum program_kind foreign_program_kind(const char *program)
{
    _Alignas(Elf64_Ehdr) char room[ROOM];
    bool is_path = strchr(program, '/');
    if (!(is_path ? is_program(program) : search(program, room)))
        return PROGRAM_ORDINARY;
    long size = os_read_file(is_path ? program : room, room, sizeof room);
    if (size <= EI_CLASS || memcmp(room, ELFMAG, SELFMAG) != 0)
        return PROGRAM_ORDINARY;
    if (room[EI_CLASS] != ELFCLASS64 || memmem(room, (size_t)size, MUSL_LOADER, strlen(MUSL_LOADER)))
        return PROGRAM_FOREIGN;
    return lacks_loader(room, (size_t)size) ? PROGRAM_STATIC : PROGRAM_ORDINARY;
}

bool foreign_program_is_valgrind(const char *program, char *const *environment)
{
    return strstr(basename(program), "-linux") && environment_find(environment, "VALGRIND_LAUNCHER");
}

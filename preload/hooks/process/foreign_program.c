#include "preload/hooks/process/foreign_program.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "recorder/os/environment.h"
#include "recorder/os/os.h"

#define DEFAULT_PATH "/bin:/usr/bin"

/* One buffer holds the path and then the first bytes, as this may run on a small stack. */
enum { SCRATCH_SIZE = 1024 };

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
        if (size + strlen(name) + 2 <= SCRATCH_SIZE) {
            stpcpy(stpcpy(mempcpy(path, list, size), size ? "/" : ""), name);
            if (is_program(path))
                return true;
        }
        list += size;
    }
    return false;
}

enum program_kind foreign_program_kind(const char *program)
{
    _Alignas(Elf64_Ehdr) char scratch[SCRATCH_SIZE];
    bool is_path = strchr(program, '/');
    if (!(is_path ? is_program(program) : search(program, scratch)))
        return PROGRAM_ORDINARY;
    long size = os_read_file(is_path ? program : scratch, scratch, sizeof scratch);
    return preloadable_kind(program, scratch, size > 0 ? (size_t)size : 0);
}

bool foreign_program_is_valgrind(const char *program, char *const *environment)
{
    return strstr(basename(program), "-linux") && environment_find(environment, "VALGRIND_LAUNCHER");
}

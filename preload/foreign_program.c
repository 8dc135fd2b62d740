#include "preload/foreign_program.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "recorder/image/heritage.h"
#include "recorder/image/process.h"
#include "recorder/os/os.h"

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
    const char *list = heritage_find(process_environment(), "PATH");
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

bool foreign_program(const char *program)
{
    char room[ROOM];
    bool is_path = strchr(program, '/');
    if (!(is_path ? is_program(program) : search(program, room)))
        return false;
    long size = os_read_file(is_path ? program : room, room, sizeof room);
    return size > EI_CLASS && memcmp(room, ELFMAG, SELFMAG) == 0 &&
           (room[EI_CLASS] != ELFCLASS64 || memmem(room, (size_t)size, MUSL_LOADER, strlen(MUSL_LOADER)));
}

#include "decoder/base/preload_obstacle.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cpu.h"
#include "recorder/base/preloadable.h"

enum { SCRIPT_LINE_SIZE = 256, MAX_INTERPRETER_DEPTH = 4 };

static bool gains_privileges(const char *path)
{
    struct stat status;
    struct statvfs volume;
    if (stat(path, &status) != 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
        (statvfs(path, &volume) == 0 && volume.f_flag & ST_NOSUID))
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static const char *obstacle_in_file(int descriptor, const char *path, bool *is_foreign)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(descriptor, false, NULL);
    if (!file)
        return NULL;
    enum program_kind kind =
        preloadable_kind(path, g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    *is_foreign = kind == PROGRAM_FOREIGN;
    if (kind == PROGRAM_STATIC && fnmatch("*valgrind*/*-linux", path, 0) == 0)
        return "is a tool of valgrind's, under which nothing is recorded; run the program without valgrind";
    if (kind == PROGRAM_STATIC)
        return "is linked statically, so nothing can be preloaded into it; link it dynamically to record it";
    return *is_foreign ? "is not an " CPU_NAME " program for glibc, so it cannot be recorded" : NULL;
}

static char *interpreter_of(int descriptor)
{
    char line[SCRIPT_LINE_SIZE] = "";
    if (pread(descriptor, line, sizeof line - 1, 0) < 2 || !g_str_has_prefix(line, "#!"))
        return NULL;
    const char *name = line + 2 + strspn(line + 2, " \t");
    return g_strndup(name, strcspn(name, " \t\r\n"));
}

static char *find_obstacle(const char *path, bool *is_foreign, int depth)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    g_autofree char *interpreter = descriptor < 0 ? NULL : interpreter_of(descriptor);
    const char *obstacle = NULL;
    if (descriptor >= 0) {
        obstacle = obstacle_in_file(descriptor, path, is_foreign);
        close(descriptor);
    }
    if (interpreter)
        return depth < MAX_INTERPRETER_DEPTH ? find_obstacle(interpreter, is_foreign, depth + 1) : NULL;
    if (!obstacle && gains_privileges(path))
        obstacle = "is setuid, setgid or has capabilities, so the loader ignores LD_PRELOAD; record a plain "
                   "copy, or run it as its owner";
    return obstacle ? g_strdup_printf("%s %s", path, obstacle) : NULL;
}

char *preload_obstacle_find(const char *path, bool *is_foreign)
{
    *is_foreign = false;
    return find_obstacle(path, is_foreign, 0);
}

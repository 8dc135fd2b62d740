/* Keeps the recorder's descriptors from the target, which may close or overwrite every number there is. After
 * a change of user or root directory the file could not be opened again. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "preload/hooks/sandbox/sandbox_hooks.h"
#include "preload/hooks/table/hook.h"
#include "preload/rewrite/rewriter.h"
#include "recorder/heap/proc_files.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/file/descriptor.h"

static bool is_ours(int descriptor)
{
    if (likely(descriptor != descriptor_kept && descriptor != proc_files_descriptor(PROC_STATM) &&
               descriptor != proc_files_descriptor(PROC_SMAPS)))
        return false;
    image_ensure_started();
    return descriptor_is_ours(descriptor) || proc_files_have_descriptor(descriptor);
}

bool descriptor_hooks_refuse(int descriptor)
{
    rewriter_vacate(descriptor);
    if (!is_ours(descriptor))
        return false;
    errno = EBADF;
    return true;
}

void descriptor_hooks_vacate(int descriptor)
{
    if (is_ours(descriptor) && descriptor == descriptor_kept &&
        (uint64_t)descriptor < os_limit(RLIMIT_NOFILE))
        descriptor_move_away();
}

/* -1 if none lies in the range. */
static long first_of_ours(long first, long last)
{
    const int kept[] = {descriptor_kept, proc_files_descriptor(PROC_STATM),
                        proc_files_descriptor(PROC_SMAPS)};
    long found = -1;
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        if (kept[i] >= first && kept[i] <= last && is_ours(kept[i]))
            found = last = kept[i];
    return found;
}

int descriptor_hooks_close_range(unsigned first, unsigned last, int flags,
                                 int (*close_part)(unsigned, unsigned, int))
{
    image_ensure_started();
    for (long kept; (kept = first_of_ours(first, last)) >= 0; first = (unsigned)kept + 1) {
        int result = kept > first ? close_part(first, (unsigned)kept - 1, flags) : 0;
        if (result != 0 || kept == last)
            return result;
    }
    return close_part(first, last, flags);
}

EXPORT int close(int descriptor)
{
    return descriptor_hooks_refuse(descriptor) ? -1 : NEXT(close)(descriptor);
}

EXPORT int close_range(unsigned first, unsigned last, int flags)
{
    return descriptor_hooks_close_range(first, last, flags, NEXT(close_range));
}

static int close_all_in(unsigned first, unsigned last, int flags)
{
    if (last == UINT_MAX)
        NEXT(closefrom)((int)first);
    else if (NEXT(close_range)(first, last, flags) != 0)
        for (unsigned descriptor = first; descriptor <= last; descriptor++)
            os_call(SYS_close, descriptor);
    return 0;
}

EXPORT void closefrom(int first)
{
    descriptor_hooks_close_range(first < 0 ? 0 : (unsigned)first, UINT_MAX, 0, close_all_in);
}

EXPORT int dup(int descriptor)
{
    return descriptor_hooks_refuse(descriptor) ? -1 : NEXT(dup)(descriptor);
}

EXPORT int dup2(int from, int to)
{
    descriptor_hooks_vacate(to);
    return descriptor_hooks_refuse(from) ? -1 : NEXT(dup2)(from, to);
}

EXPORT int dup3(int from, int to, int flags)
{
    descriptor_hooks_vacate(to);
    return descriptor_hooks_refuse(from) ? -1 : NEXT(dup3)(from, to, flags);
}

EXPORT int fcntl(int descriptor, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if ((command == F_DUPFD || command == F_DUPFD_CLOEXEC) && (int)(intptr_t)argument == descriptor_kept)
        descriptor_hooks_vacate((int)(intptr_t)argument);
    return descriptor_hooks_refuse(descriptor) ? -1 : NEXT(fcntl)(descriptor, command, argument);
}

EXPORT int fcntl64(int descriptor, int command, ...) __attribute__((alias("fcntl")));

EXPORT int fstat(int descriptor, struct stat *status)
{
    return descriptor_hooks_refuse(descriptor) ? -1 : NEXT(fstat)(descriptor, status);
}

EXPORT int fstat64(int descriptor, struct stat64 *status)
{
    return descriptor_hooks_refuse(descriptor) ? -1 : NEXT(fstat64)(descriptor, status);
}

/* What programs built before glibc 2.33 call. 64-bit Linux has one layout, whatever the version. */
EXPORT int __fxstat(int version, int descriptor, struct stat *status);
EXPORT int __fxstat(int version, int descriptor, struct stat *status)
{
    (void)version;
    return descriptor_hooks_refuse(descriptor) ? -1 : NEXT(fstat)(descriptor, status);
}

EXPORT int __fxstat64(int version, int descriptor, struct stat *status) __attribute__((alias("__fxstat")));

static bool lists_ours(DIR *directory, const struct dirent *entry)
{
    if (likely(entry->d_type != DT_LNK))
        return false;
    int number = 0;
    const char *digit = entry->d_name;
    for (; *digit >= '0' && *digit <= '9' && number < INT_MAX / 100; digit++)
        number = number * 10 + (*digit - '0');
    struct statfs volume;
    struct stat listed, ours;
    return !*digit && is_ours(number) && os_call(SYS_fstatfs, dirfd(directory), &volume) == 0 &&
           volume.f_type == PROC_SUPER_MAGIC &&
           os_call(SYS_newfstatat, dirfd(directory), entry->d_name, &listed, 0) == 0 &&
           os_call(SYS_newfstatat, number, "", &ours, AT_EMPTY_PATH) == 0 && listed.st_dev == ours.st_dev &&
           listed.st_ino == ours.st_ino;
}

/* Programs list /proc/self/fd to count their descriptors, or to close each and check that it worked. */
static struct dirent *read_past_ours(DIR *directory, struct dirent *(*next)(DIR *))
{
    struct dirent *entry;
    do
        entry = next(directory);
    while (entry && lists_ours(directory, entry));
    return entry;
}

EXPORT struct dirent *readdir(DIR *directory)
{
    return read_past_ours(directory, NEXT(readdir));
}

EXPORT struct dirent64 *readdir64(DIR *directory)
{
    return (struct dirent64 *)read_past_ours(directory, (struct dirent * (*)(DIR *)) NEXT(readdir64));
}

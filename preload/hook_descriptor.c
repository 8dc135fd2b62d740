/* Keeps the recorder's descriptor from the target, which may close or overwrite every number there is. After
 * a change of user or root directory the file could not be opened again. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#include "preload/hook.h"
#include "preload/process_calls.h"
#include "recorder/image/image.h"
#include "recorder/image/statm.h"
#include "recorder/output/descriptor.h"

static bool is_ours(int descriptor)
{
    if (likely(descriptor != descriptor_kept))
        return false;
    image_settle_if_forked();
    return descriptor_is_ours(descriptor);
}

bool descriptor_hooks_refuse(int descriptor)
{
    if (!is_ours(descriptor) && !statm_has_descriptor(descriptor))
        return false;
    errno = EBADF;
    return true;
}

void descriptor_hooks_vacate(int descriptor)
{
    if (is_ours(descriptor) && (uint64_t)descriptor < os_limit(RLIMIT_NOFILE))
        descriptor_move_away();
}

int descriptor_hooks_close_range(unsigned first, unsigned last, int flags,
                                 int (*close_part)(unsigned, unsigned, int))
{
    image_settle_if_forked();
    unsigned kept = (unsigned)descriptor_kept;
    if (kept < first || kept > last || !is_ours((int)kept))
        return close_part(first, last, flags);
    int result = kept > first ? close_part(first, kept - 1, flags) : 0;
    return result == 0 && kept < last ? close_part(kept + 1, last, flags) : result;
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

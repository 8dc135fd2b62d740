/* The ways in which a program comes to change its own code: it makes the pages writable, or writes to them
 * through /proc/self/mem, whose offsets are addresses. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "preload/hook.h"
#include "preload/rewrite/copies.h"
#include "preload/rewrite/give_back.h"

EXPORT int mprotect(void *start, size_t size, int protection)
{
    give_back_before_protect((uintptr_t)start, size, protection);
    return NEXT(mprotect)(start, size, protection);
}

EXPORT int pkey_mprotect(void *start, size_t size, int protection, int key)
{
    give_back_before_protect((uintptr_t)start, size, protection);
    return NEXT(pkey_mprotect)(start, size, protection, key);
}

static void before_write(int descriptor, off_t offset, size_t size)
{
    struct statfs system;
    if (copies_hold_original((uintptr_t)offset) && os_call(SYS_fstatfs, descriptor, &system) == 0 &&
        system.f_type == PROC_SUPER_MAGIC &&
        (os_call(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
        give_back_range((uintptr_t)offset, size, REFUSAL_PATCHED);
}

EXPORT ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset)
{
    before_write(descriptor, offset, size);
    return NEXT(pwrite)(descriptor, bytes, size, offset);
}

EXPORT ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset)
    __attribute__((alias("pwrite")));

/* The size of the write that follows is not known. */
EXPORT off_t lseek(int descriptor, off_t offset, int whence)
{
    if (whence == SEEK_SET)
        before_write(descriptor, offset, os_page_size());
    return NEXT(lseek)(descriptor, offset, whence);
}

EXPORT off64_t lseek64(int descriptor, off64_t offset, int whence) __attribute__((alias("lseek")));

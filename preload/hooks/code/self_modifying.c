/* The ways in which a program comes to change its own code: it makes the pages writable, or writes to them
 * through /proc/self/mem, whose offsets are addresses. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "preload/hooks/table/hook.h"
#include "preload/rewrite/rewriter.h"

EXPORT int mprotect(void *start, size_t size, int protection)
{
    rewriter_before_protect((uintptr_t)start, size, protection);
    return NEXT(mprotect)(start, size, protection);
}

EXPORT int pkey_mprotect(void *start, size_t size, int protection, int key)
{
    rewriter_before_protect((uintptr_t)start, size, protection);
    return NEXT(pkey_mprotect)(start, size, protection, key);
}

static void before_write(int descriptor, off_t offset, size_t size)
{
    struct statfs system;
    if (rewriter_has_rewritten((uintptr_t)offset) && os_call(SYS_fstatfs, descriptor, &system) == 0 &&
        system.f_type == PROC_SUPER_MAGIC &&
        (os_call(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
        rewriter_before_write((uintptr_t)offset, size);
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

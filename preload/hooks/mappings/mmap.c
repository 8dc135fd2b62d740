/* mmap, munmap, mremap and sbrk as the target calls them. The C library's and the loader's own are not seen.
 */
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/hooks/table/hook.h"
#include "recorder/leaks/anchor.h"
#include "recorder/mappings/mapping_events.h"

static const struct mapping_range no_range;

EXPORT void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    void *start = NEXT(mmap)(address, size, protection, flags, descriptor, offset);
    if (start == MAP_FAILED)
        return start;
    anchor_note_mapped(caller_address(CALLER()), start, size);
    mapping_end(mapping_begin(CALLER()), CALLER(), no_range, (struct mapping_range){start, size});
    return start;
}

EXPORT void *mmap64(void *address, size_t size, int protection, int flags, int descriptor, off64_t offset)
    __attribute__((alias("mmap")));

EXPORT int munmap(void *start, size_t size)
{
    struct buffer *buffer = mapping_begin(CALLER());
    anchor_note_unmapping(start, size);
    int result = NEXT(munmap)(start, size);
    mapping_end(buffer, CALLER(), (struct mapping_range){start, result == 0 ? size : 0}, no_range);
    return result;
}

EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *address = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(arguments, void *) : NULL;
    va_end(arguments);

    struct buffer *buffer = mapping_begin(CALLER());
    anchor_note_unmapping(old, old_size);
    void *start = NEXT(mremap)(old, old_size, size, flags, address);
    bool failed = start == MAP_FAILED, keeps_old = failed || (flags & MREMAP_DONTUNMAP);
    mapping_end(buffer, CALLER(), (struct mapping_range){old, keeps_old ? 0 : old_size},
                (struct mapping_range){start, failed ? 0 : size});
    return start;
}

EXPORT void *sbrk(intptr_t increment)
{
    void *start = NEXT(sbrk)(increment);
    if (increment > 0 && start != (void *)-1)
        anchor_note_break_raised(caller_address(CALLER()), start, (size_t)increment);
    return start;
}

EXPORT int brk(void *end)
{
    char *start = NEXT(sbrk)(0);
    int result = NEXT(brk)(end);
    if (result == 0 && (char *)end > start)
        anchor_note_break_raised(caller_address(CALLER()), start, (size_t)((char *)end - start));
    return result;
}

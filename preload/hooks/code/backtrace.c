/* Lets the target's own unwinder through rewritten code that a signal has interrupted: for backtraces in
 * crash handlers and profilers, asynchronous cancellation, and exceptions thrown from handlers. */
#include <dlfcn.h>
#include <execinfo.h>

#include "preload/hooks/table/hook.h"
#include "preload/rewrite/rewriter.h"
#include "recorder/os/memory.h"

enum {
    SPARE_FRAMES = 16 /* for the frames that are taken out */
};

extern const char __ehdr_start[] INTERNAL, _etext[] INTERNAL;

static bool is_own_code(const void *address)
{
    return (uintptr_t)address - (uintptr_t)__ehdr_start < (uintptr_t)_etext - (uintptr_t)__ehdr_start;
}

/* How libgcc finds unwind tables, from version 12 on. */
EXPORT int _dl_find_object(void *address, struct dl_find_object *result)
{
    struct original_address found = {0};
    if (rewriter_has_copies() && !is_own_code(__builtin_return_address(0)))
        found = rewriter_find_original((uintptr_t)address);
    const void *table = found.original ? rewriter_unwind_table(found) : NULL;
    int status = NEXT(_dl_find_object)(table ? (void *)found.original : address, result);
    if (table)
        result->dlfo_eh_frame = (void *)table;
    return status;
}

static int backtrace_of_originals(void **frames, int size)
{
    size_t bytes = ((size_t)size + SPARE_FRAMES) * sizeof *frames;
    void **all = memory_allocate(bytes);
    int count = all ? NEXT(backtrace)(all, size + SPARE_FRAMES) : NEXT(backtrace)(all = frames, size),
        kept = 0;
    for (int i = 0; i < count && kept < size; i++)
        if (!is_own_code(all[i]) && !rewriter_find_original((uintptr_t)all[i]).original)
            frames[kept++] = all[i];
    if (all != frames)
        memory_free(all, bytes);
    return kept;
}

/* Built so that these are jumps, which leave no frame of this library in the trace. */
EXPORT int backtrace(void **frames, int size)
{
    if (rewriter_has_copies() && size > 0 && size < INT32_MAX - SPARE_FRAMES)
        return backtrace_of_originals(frames, size);
    return NEXT(backtrace)(frames, size);
}

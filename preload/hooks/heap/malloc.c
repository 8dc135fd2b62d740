/* The C allocation functions. The C library's reallocarray and the C++ runtime's operators end in these, so
 * they need no export; for an allocator's own versions of them, see entry_hooks.h. */
#include <malloc.h>
#include <stdlib.h>

#include "preload/base/allocation_hook.h"
#include "preload/hooks/heap/malloc.h"
#include "preload/hooks/table/hook.h"
#include "preload/sanitizer/allocations.h"
#include "recorder/stacks/frames.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"

/* The function behind a hook. One of the two is set, at the first call. */
struct next_function {
    void *_Atomic recorded_here;
    void *_Atomic of_sanitizer; /* reports to sanitizer/allocations.c */
};

#define DECLARE_NEXT(function, ...) static struct next_function next_##function;
MALLOC_FAMILY(DECLARE_NEXT, )

static __attribute__((noinline, cold)) void *find_next(struct next_function *next, const char *name)
{
    if (!next->recorded_here && !next->of_sanitizer)
        *(sanitizer_allocations_include_next(name) ? &next->of_sanitizer : &next->recorded_here) =
            lookup_next(name);
    return next->recorded_here;
}

/* Opens a hook, and declares `next`. A sanitizer's function is reached by a tail call, which leaves no frame.
 */
#define FIND_NEXT_OR_LEAVE(function, ...)                                           \
    __typeof__(&(function)) next =                                                  \
        atomic_load_explicit(&next_##function.recorded_here, memory_order_relaxed); \
    if (unlikely(!next) && !(next = find_next(&next_##function, #function)))        \
    return ((__typeof__(next))next_##function.of_sanitizer)(__VA_ARGS__)

void hook_malloc_find_next(void)
{
#define FIND_NEXT(function, ...) find_next(&next_##function, #function);
    MALLOC_FAMILY(FIND_NEXT, )
}

static inline __attribute__((always_inline)) void *recorded(struct caller caller, void *block, size_t size)
{
    heap_allocated(caller, block, size);
    return block;
}

EXPORT ALLOCATION_HOOK void *malloc(size_t size)
{
    FIND_NEXT_OR_LEAVE(malloc, size);
    return recorded(CALLER(), next(size), size);
}

EXPORT ALLOCATION_HOOK void *calloc(size_t count, size_t size)
{
    FIND_NEXT_OR_LEAVE(calloc, count, size);
    return recorded(CALLER(), next(count, size), count * size);
}

EXPORT ALLOCATION_HOOK void *aligned_alloc(size_t alignment, size_t size)
{
    FIND_NEXT_OR_LEAVE(aligned_alloc, alignment, size);
    return recorded(CALLER(), next(alignment, size), size);
}

EXPORT ALLOCATION_HOOK void *memalign(size_t alignment, size_t size)
{
    FIND_NEXT_OR_LEAVE(memalign, alignment, size);
    return recorded(CALLER(), next(alignment, size), size);
}

EXPORT ALLOCATION_HOOK void *valloc(size_t size)
{
    FIND_NEXT_OR_LEAVE(valloc, size);
    return recorded(CALLER(), next(size), size);
}

EXPORT ALLOCATION_HOOK void *pvalloc(size_t size)
{
    FIND_NEXT_OR_LEAVE(pvalloc, size);
    return recorded(CALLER(), next(size), size);
}

EXPORT ALLOCATION_HOOK int posix_memalign(void **block, size_t alignment, size_t size)
{
    FIND_NEXT_OR_LEAVE(posix_memalign, block, alignment, size);
    int error = next(block, alignment, size);
    if (!error)
        heap_allocated(CALLER(), *block, size);
    return error;
}

EXPORT ALLOCATION_HOOK void *realloc(void *old, size_t size)
{
    FIND_NEXT_OR_LEAVE(realloc, old, size);
    struct heap_resize resize;
    heap_resize_begin(&resize, old, size);
    void *block = next(old, size);
    heap_resize_end(&resize, CALLER(), block, size);
    return block;
}

EXPORT ALLOCATION_HOOK void free(void *block)
{
    FIND_NEXT_OR_LEAVE(free, block);
    hook_note_free((uintptr_t)__builtin_return_address(0), block);
    next(block);
}

static void mark_hooks(void)
{
    frames_set_role((uintptr_t)__start_libtrace_allocation_hooks, (uintptr_t)__stop_libtrace_allocation_hooks,
                    CODE_HOOK);
}

const struct observer allocation_hooks_observer = {.started = mark_hooks};

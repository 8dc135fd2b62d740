/* The C allocation functions. The C library's reallocarray and the C++ runtime's operators end in these, so
 * they need no export; for an allocator's own versions of them, see hook_allocator.c. */
#include <malloc.h>
#include <stdlib.h>

#include "preload/allocator_entries.h"
#include "preload/hook_allocation.h"
#include "recorder/capture/frames.h"
#include "recorder/image/image.h"

extern INTERNAL const char __start_libtrace_allocation_hooks[], __stop_libtrace_allocation_hooks[];

#define DECLARE_NEXT(function, ...) static void *_Atomic next_##function;
MALLOC_FAMILY(DECLARE_NEXT, )

#define NEXT_ALLOCATOR(function) ((__typeof__(&(function)))hook_next(&next_##function, #function))

void hook_malloc_find_next(void)
{
#define FIND_NEXT(function, ...) hook_next(&next_##function, #function);
    MALLOC_FAMILY(FIND_NEXT, )
}

static inline __attribute__((always_inline)) void *recorded(struct caller caller, void *block, size_t size)
{
    heap_allocated(caller, block, size);
    return block;
}

EXPORT ALLOCATION_HOOK void *malloc(size_t size)
{
    return recorded(CALLER(), NEXT_ALLOCATOR(malloc)(size), size);
}

EXPORT ALLOCATION_HOOK void *calloc(size_t count, size_t size)
{
    return recorded(CALLER(), NEXT_ALLOCATOR(calloc)(count, size), count * size);
}

EXPORT ALLOCATION_HOOK void *aligned_alloc(size_t alignment, size_t size)
{
    return recorded(CALLER(), NEXT_ALLOCATOR(aligned_alloc)(alignment, size), size);
}

EXPORT ALLOCATION_HOOK void *memalign(size_t alignment, size_t size)
{
    return recorded(CALLER(), NEXT_ALLOCATOR(memalign)(alignment, size), size);
}

EXPORT ALLOCATION_HOOK void *valloc(size_t size)
{
    return recorded(CALLER(), NEXT_ALLOCATOR(valloc)(size), size);
}

EXPORT ALLOCATION_HOOK void *pvalloc(size_t size)
{
    return recorded(CALLER(), NEXT_ALLOCATOR(pvalloc)(size), size);
}

EXPORT ALLOCATION_HOOK int posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = NEXT_ALLOCATOR(posix_memalign)(block, alignment, size);
    if (!error)
        heap_allocated(CALLER(), *block, size);
    return error;
}

EXPORT ALLOCATION_HOOK void *realloc(void *old, size_t size)
{
    struct heap_resize resize;
    heap_resize_begin(&resize, old, size);
    void *block = NEXT_ALLOCATOR(realloc)(old, size);
    heap_resize_end(&resize, CALLER(), block, size);
    return block;
}

EXPORT ALLOCATION_HOOK void free(void *block)
{
    hook_note_free((uintptr_t)__builtin_return_address(0), block);
    NEXT_ALLOCATOR(free)(block);
}

static void mark_hooks(void)
{
    frames_set_role((uintptr_t)__start_libtrace_allocation_hooks, (uintptr_t)__stop_libtrace_allocation_hooks,
                    CODE_HOOK);
}

IMAGE_OBSERVER(allocation_hooks) = {.started = mark_hooks};

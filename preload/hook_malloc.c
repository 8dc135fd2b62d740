/* The C allocation functions. The C library's reallocarray and the C++ runtime's operators end in these, so
 * they need no export; for an allocator's own versions of them, see hook_allocator.c. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "preload/allocator_entries.h"
#include "preload/hook_allocation.h"
#include "preload/rebind.h"
#include "recorder/capture/frames.h"
#include "recorder/image/image.h"

extern INTERNAL const char __start_libtrace_allocation_hooks[], __stop_libtrace_allocation_hooks[];

static inline __attribute__((always_inline)) void *recorded(struct caller caller, void *block, size_t size)
{
    heap_allocated(caller, block, size);
    return block;
}

EXPORT ALLOCATION_HOOK void *malloc(size_t size)
{
    return recorded(CALLER(), NEXT(malloc)(size), size);
}

EXPORT ALLOCATION_HOOK void *calloc(size_t count, size_t size)
{
    return recorded(CALLER(), NEXT(calloc)(count, size), count * size);
}

EXPORT ALLOCATION_HOOK void *aligned_alloc(size_t alignment, size_t size)
{
    return recorded(CALLER(), NEXT(aligned_alloc)(alignment, size), size);
}

EXPORT ALLOCATION_HOOK void *memalign(size_t alignment, size_t size)
{
    return recorded(CALLER(), NEXT(memalign)(alignment, size), size);
}

EXPORT ALLOCATION_HOOK void *valloc(size_t size)
{
    return recorded(CALLER(), NEXT(valloc)(size), size);
}

EXPORT ALLOCATION_HOOK void *pvalloc(size_t size)
{
    return recorded(CALLER(), NEXT(pvalloc)(size), size);
}

EXPORT ALLOCATION_HOOK int posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = NEXT(posix_memalign)(block, alignment, size);
    if (!error)
        heap_allocated(CALLER(), *block, size);
    return error;
}

EXPORT ALLOCATION_HOOK void *realloc(void *old, size_t size)
{
    struct heap_resize resize;
    heap_resize_begin(&resize, old, size);
    void *block = NEXT(realloc)(old, size);
    heap_resize_end(&resize, CALLER(), block, size);
    return block;
}

EXPORT ALLOCATION_HOOK void free(void *block)
{
    hook_note_free((uintptr_t)__builtin_return_address(0), block);
    NEXT(free)(block);
}

static void *choose_own(const char *name)
{
#define CHOOSE(function, ...)                                    \
    if (name[0] == #function[0] && strcmp(name, #function) == 0) \
        return function;
    MALLOC_FAMILY(CHOOSE, )
    return NULL;
}

static bool has_other_allocator(void)
{
    for (const struct loaded_module *module = modules_first(); module; module = module->next)
        if (module->map && !module->is_recorder && hook_find_symbol(module->map, "malloc") &&
            !hook_is_c_library(module))
            return true;
    return false;
}

/* A library opened with RTLD_DEEPBIND finds the C library's functions before these. Which libraries were is
 * not told, but where there is no other allocator, binding any library to these changes nothing else. */
static void bind_opened_library(struct loaded_module *module)
{
    if (module->was_opened && (image_gate.kinds & RECORDED_HEAP) && !has_other_allocator())
        rebind_imports(module, choose_own);
}

MODULE_LISTENER(malloc, .loaded = bind_opened_library);

static void mark_hooks(void)
{
    frames_set_role((uintptr_t)__start_libtrace_allocation_hooks, (uintptr_t)__stop_libtrace_allocation_hooks,
                    CODE_HOOK);
}

IMAGE_OBSERVER(allocation_hooks) = {.started = mark_hooks};

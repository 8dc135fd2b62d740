/* What the hooks of all allocators share. */
#ifndef PRELOAD_BASE_ALLOCATION_HOOK_H
#define PRELOAD_BASE_ALLOCATION_HOOK_H

#include "preload/base/lookup.h"
#include "recorder/heap/heap_events.h"
#include "recorder/modules/modules.h"

/* Code in this section has the role CODE_HOOK: a request that it passes on is not recorded a second time. */
#define ALLOCATION_HOOK __attribute__((section("libtrace_allocation_hooks"), noinline))

extern INTERNAL const char __start_libtrace_allocation_hooks[], __stop_libtrace_allocation_hooks[];

static inline bool hook_is_allocation_hook(uintptr_t address)
{
    return address >= (uintptr_t)__start_libtrace_allocation_hooks &&
           address < (uintptr_t)__stop_libtrace_allocation_hooks;
}

/* Where the loader's code lies. Empty until the modules have been announced. */
extern INTERNAL uintptr_t hook_loader_start, hook_loader_size;

static inline bool hook_is_loader(uintptr_t address)
{
    return address - hook_loader_start < hook_loader_size;
}

void hook_loader_freeing(const void *block);

static inline __attribute__((always_inline)) void hook_note_free(uintptr_t return_address, const void *block)
{
    if (unlikely(hook_is_loader(return_address)))
        hook_loader_freeing(block);
    heap_freeing(return_address, block);
}

/* Too large for any allocator where the product overflows. */
static inline size_t hook_array_size(size_t count, size_t size)
{
    size_t product;
    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

#endif

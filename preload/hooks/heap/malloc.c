/* The C allocation functions. The C library's reallocarray and the C++ runtime's operators end in these, so
 * they need no export; for an allocator's own versions of them, see entry_hooks.h. */
#include <malloc.h>
#include <stdlib.h>

#include "preload/base/allocation_hook.h"
#include "preload/hooks/heap/malloc.h"
#include "preload/hooks/table/hook.h"
#include "preload/sanitizer/allocations.h"
#include "recorder/heap/heap_quick.h"
#include "recorder/stacks/frames.h"
#include "recorder/stacks/stack_memo.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"

/* The function behind a hook. One of the first two is set, at the first call. */
struct next_function {
    void *_Atomic recorded_here;
    void *_Atomic of_sanitizer; /* reports to sanitizer/allocations.c */
    /* Set if allocations are sampled and the function is the C library's, which calls no hook. One that is
     * not picked can then be a jump. Any other allocator needs the hook's frame on the stack (see CODE_HOOK),
     * except in `free`, which takes no stack. */
    void *_Atomic of_skipped;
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

#define LEAVE_IF_SKIPPED(function, bytes, ...)                                   \
    __typeof__(&(function)) direct =                                             \
        atomic_load_explicit(&next_##function.of_skipped, memory_order_relaxed); \
    if (direct && sampling_skips(bytes))                                         \
    return direct(__VA_ARGS__)

/* These take their hook's place by a tail call, so that its short way needs no frame. */
static ALLOCATION_HOOK void *malloc_in_frame(size_t size)
{
    FIND_NEXT_OR_LEAVE(malloc, size);
    return recorded(CALLER(), next(size), size);
}

static ALLOCATION_HOOK void *calloc_in_frame(size_t count, size_t size)
{
    FIND_NEXT_OR_LEAVE(calloc, count, size);
    return recorded(CALLER(), next(count, size), count * size);
}

static ALLOCATION_HOOK void free_in_frame(void *block)
{
    FIND_NEXT_OR_LEAVE(free, block);
    hook_note_free((uintptr_t)__builtin_return_address(0), block);
    next(block);
}

/* Where every allocation is recorded, the two most frequent hooks have the usual event inline. */
static ALWAYS_INLINE void *malloc_quickly(enum heap_quick_mode mode, struct caller caller, size_t size)
{
    void *(*next)(size_t) = atomic_load_explicit(&next_malloc.recorded_here, memory_order_relaxed);
    stack_memo_prefetch(buffer_of_thread, caller);
    void *block = next(size);
    struct buffer *buffer = likely(block) ? heap_quick_begin_allocation(mode, (uintptr_t)block, size) : NULL;
    if (unlikely(!buffer))
        return recorded(caller, block, size);
    heap_quick_end_allocation(mode, buffer, stack_memo_capture(buffer, caller), (uintptr_t)block, size);
    return block;
}

static ALWAYS_INLINE void free_quickly(enum heap_quick_mode mode, uintptr_t return_address, void *block)
{
    if (unlikely(hook_is_loader(return_address) ||
                 !heap_quick_free(mode, heap_return_key(return_address), (uintptr_t)block)))
        hook_note_free(return_address, block);
    void (*next)(void *) = atomic_load_explicit(&next_free.recorded_here, memory_order_relaxed);
    next(block);
}

#define QUICK_WAYS(manner, mode)                                           \
    static ALLOCATION_HOOK void *malloc_##manner(size_t size)              \
    {                                                                      \
        return malloc_quickly(mode, CALLER(), size);                       \
    }                                                                      \
    static ALLOCATION_HOOK void free_##manner(void *block)                 \
    {                                                                      \
        free_quickly(mode, (uintptr_t)__builtin_return_address(0), block); \
    }
QUICK_WAYS(plainly, HEAP_QUICK_PLAIN)
QUICK_WAYS(counting, HEAP_QUICK_COUNTED)

/* Each way is right under any settings. */
static void *(*_Atomic malloc_way)(size_t size) = malloc_in_frame;
static void (*_Atomic free_way)(void *block) = free_in_frame;

EXPORT ALLOCATION_HOOK void *malloc(size_t size)
{
    LEAVE_IF_SKIPPED(malloc, size, size);
    return atomic_load_explicit(&malloc_way, memory_order_acquire)(size);
}

EXPORT ALLOCATION_HOOK void *calloc(size_t count, size_t size)
{
    LEAVE_IF_SKIPPED(calloc, count * size, count, size);
    return calloc_in_frame(count, size);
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
    void (*direct)(void *) = atomic_load_explicit(&next_free.of_skipped, memory_order_relaxed);
    if (direct && likely(sampling_skips_free((uintptr_t)block)) &&
        likely(!hook_is_loader((uintptr_t)__builtin_return_address(0))))
        direct(block);
    else
        atomic_load_explicit(&free_way, memory_order_acquire)(block);
}

static void allow_skipping(struct next_function *next, const char *name)
{
    if (lookup_next_is_c_library(name))
        next->of_skipped = find_next(next, name);
}

static void choose_ways(void)
{
    if (!(image_settings.recorded & RECORDED_HEAP) || image_settings.sample_interval ||
        !find_next(&next_malloc, "malloc") || !find_next(&next_free, "free"))
        return;
    malloc_way = image_settings.max_size ? malloc_counting : malloc_plainly;
    free_way = image_settings.max_size ? free_counting : free_plainly;
}

static void start(void)
{
    if (!image_is_attaching)
        choose_ways();
    /* An attach patches the C library's functions, which then do call hooks. */
    if (image_settings.sample_interval && !image_is_attaching) {
        allow_skipping(&next_malloc, "malloc");
        allow_skipping(&next_calloc, "calloc");
        next_free.of_skipped = find_next(&next_free, "free");
    }
    frames_set_role((uintptr_t)__start_libtrace_allocation_hooks, (uintptr_t)__stop_libtrace_allocation_hooks,
                    CODE_HOOK);
}

const struct observer allocation_hooks_observer = {.started = start};

#include "preload/sanitizer/allocations.h"

#include <string.h>

#include "preload/base/allocation_hook.h"
#include "recorder/stacks/frames.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

typedef int hook_installer(void (*allocated)(const void *, size_t), void (*freeing)(const void *));

static struct code_range runtime_code;

/* The return address of the call that entered the runtime. */
static uintptr_t requester_of(struct caller caller)
{
    struct unwind_cursor cursor = caller_cursor(caller);
    while (code_range_holds(runtime_code, cursor.address) && unwind_step(&cursor) == UNWIND_STEPPED)
        continue;
    return cursor.address;
}

/* A function that is hooked may make the callbacks too, in another version of the runtime. */
static void note_allocated(const void *block, size_t size)
{
    if (recording_of(RECORDED_HEAP) == RECORDING_ON && !hook_is_allocation_hook(requester_of(CALLER())))
        heap_allocated(CALLER(), block, size);
}

static void note_freeing(const void *block)
{
    if (recording_of(RECORDED_HEAP) < RECORDING_PAUSED)
        return;
    uintptr_t requester = requester_of(CALLER());
    if (!hook_is_allocation_hook(requester))
        hook_note_free(requester, block);
}

void sanitizer_allocations_follow(struct sanitizer_runtime runtime)
{
    if (runtime_code.start || !runtime.install_hooks)
        return;
    runtime_code = runtime.code;
    if (runtime.allocator == SANITIZER_THREAD)
        problem_note(false,
                     "ThreadSanitizer hides what the C library allocates and frees inside pthread_create and "
                     "pthread_join, so the thread-local storage of ended threads may show as live");
    frames_set_role(runtime.code.start, runtime.code.end, CODE_FORWARDER);
    if (!((hook_installer *)runtime.install_hooks)(note_allocated, note_freeing))
        problem_note(true, "the heap is not recorded: the program's sanitizer has no room for more hooks");
}

bool sanitizer_allocations_include(enum sanitizer_allocator allocator, const char *function)
{
    bool aligns =
        strstr(function, "memalign") || strstr(function, "valloc") || strcmp(function, "aligned_alloc") == 0;
    switch (allocator) {
    case SANITIZER_ADDRESS:
    case SANITIZER_UNKNOWN:
        return true;
    case SANITIZER_THREAD:
        return !aligns && strcmp(function, "reallocarray") != 0; /* which reports one factor as the size */
    case SANITIZER_OTHER:
        return !strstr(function, "realloc");
    default:
        return false;
    }
}

bool sanitizer_allocations_include_next(const char *function)
{
    const struct link_map *module = lookup_own_module();
    while (module && (module = module->l_next))
        if (lookup_symbol(module, function))
            return sanitizer_allocations_include(sanitizer_allocator_of_library(module), function);
    return false;
}

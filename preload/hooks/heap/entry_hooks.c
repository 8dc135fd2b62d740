#include "preload/hooks/heap/entry_hooks.h"

#include "call_stubs.h"
#include "preload/base/allocation_hook.h"
#include "preserving_stubs.h"
#include "recorder/calls/call_events.h"
#include "recorder/store/problems.h"

struct entry {
    uint8_t shape, block, size, count;
};

#define ENTRY_ARGUMENTS(name, ...) {__VA_ARGS__},
static const struct entry entries[] = {ALLOCATOR_ENTRIES(ENTRY_ARGUMENTS)};

entry_function *entry_originals[ENTRY_COUNT];
const struct loaded_module *entry_providers[ENTRY_COUNT];

static inline __attribute__((always_inline)) void *call_original(size_t index, const uintptr_t *words)
{
    return entry_originals[index](words[1], words[2], words[3], words[4], words[5], words[6]);
}

static ALLOCATION_HOOK void *serve_resize(size_t index, struct caller caller, const uintptr_t *words,
                                          size_t size)
{
    void *old = (void *)words[entries[index].block];
    struct heap_resize resize;
    heap_resize_begin(&resize, old, size);
    void *result = call_original(index, words);
    void *stretched = (uintptr_t)result >= size ? old : NULL;
    heap_resize_end(&resize, caller, entries[index].shape == STRETCHES ? stretched : result, size);
    return result;
}

static bool note_destroyed(const void *heap, const void *area, void *block, size_t size, void *return_address)
{
    (void)heap, (void)area, (void)size;
    heap_freeing((uintptr_t)return_address, block);
    return true;
}

static __attribute__((noinline)) void free_each_block(size_t index, uintptr_t return_address, uintptr_t heap)
{
    entry_function *visit = lookup_address(entry_providers[index]->map, "mi_heap_visit_blocks", NULL);
    static _Atomic bool has_complained;
    if (visit && heap)
        visit(heap, true, (uintptr_t)note_destroyed, return_address, 0, 0);
    else if (heap && !atomic_exchange(&has_complained, true))
        problem_note(true, "the blocks that mi_heap_destroy frees show as live");
}

/* words[0] is 1, and stands for a count that the entry does not have. */
static ALWAYS_INLINE void *serve_inline(size_t index, struct caller caller, const uintptr_t *words)
{
    struct entry entry = entries[index];
    size_t size = hook_array_size(words[entry.count], words[entry.size]);
    if (entry.shape == RESIZES || entry.shape == STRETCHES)
        return serve_resize(index, caller, words, size);
    if (entry.shape == FREES)
        hook_note_free(caller_address(caller), (void *)words[entry.block]);
    else if (entry.shape == DESTROYS)
        free_each_block(index, caller_address(caller), words[entry.block]);
    void *result = call_original(index, words);
    if (entry.shape == RETURNS)
        heap_allocated(caller, result, size);
    else if (entry.shape == RETURNS_TEXT && result)
        heap_allocated(caller, result, strlen(result) + 1);
    else if (entry.shape == STORES && (int)(uintptr_t)result == 0)
        heap_allocated(caller, *(void **)words[entry.block], size);
    return result;
}

static ALLOCATION_HOOK void *serve(size_t index, struct caller caller, const uintptr_t *words)
{
    return serve_inline(index, caller, words);
}

/* After an attach nearly every call comes through these, so each is compiled with its row's constants. */
static ALWAYS_INLINE bool is_frequent(size_t index)
{
    return index == INDEX_malloc || index == INDEX_free || index == INDEX_calloc ||
           index == INDEX___libc_malloc || index == INDEX___libc_free || index == INDEX___libc_calloc;
}

/* They have two arguments at most. realloc jumps to malloc for a null block, which needs no walk to tell. */
static ALWAYS_INLINE void *serve_frequent(size_t index, struct caller caller, uintptr_t first,
                                          uintptr_t second)
{
    const uintptr_t words[] = {1, first, entries[index].count ? second : 0, 0, 0, 0, 0};
    if (entries[index].shape == RETURNS && unlikely(hook_is_allocation_hook(caller_address(caller))))
        return call_original(index, words);
    return serve_inline(index, caller, words);
}

#define ENTRY_HOOK(name, ...)                                                                    \
    static ALLOCATION_HOOK void *hook_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, \
                                             uintptr_t e, uintptr_t f)                           \
    {                                                                                            \
        if (is_frequent(INDEX_##name))                                                           \
            return serve_frequent(INDEX_##name, CALLER(), a, b);                                 \
        const uintptr_t words[] = {1, a, b, c, d, e, f};                                         \
        return serve(INDEX_##name, CALLER(), words);                                             \
    }
ALLOCATOR_ENTRIES(ENTRY_HOOK)

_Static_assert(PRESERVING_STUB_COUNT == INDEX_mallocx, "one for each name that any allocator may have");

ALLOCATION_HOOK void preserving_stubs_serve(struct preserved_registers *registers)
{
    void *result = serve(registers->stub_number, (struct caller){registers->hook_frame}, registers->words);
    if (entries[registers->stub_number].shape != FREES)
        registers->result = (uintptr_t)result;
}

/* Text and a switch, where tables of pointers would have to be relocated in every process. */
#define ENTRY_NAME(name, ...) #name "\0"
const char entry_names[] = ALLOCATOR_ENTRIES(ENTRY_NAME);

entry_function *entry_hook_at(size_t index)
{
#define ENTRY_CASE(name, ...) \
    case INDEX_##name:        \
        return hook_##name;
    switch (index) {
        ALLOCATOR_ENTRIES(ENTRY_CASE)
    default:
        return NULL;
    }
}

void *entry_hook_for_patch(size_t index, bool is_known)
{
    if (is_known || index >= PRESERVING_STUB_COUNT)
        return entry_hook_at(index);
    call_stubs_prepare();
    return (void *)preserving_stubs[index];
}

#include "preload/script/python/allocator.h"

#include <string.h>

#include "preload/base/allocation_hook.h"
#include "preload/rewrite/entry_patch.h"
#include "preload/script/python/interpreter.h"
#include "preload/script/python/stack.h"
#include "recorder/heap/heap_quick.h"
#include "recorder/leaks/anchor.h"
#include "recorder/state/image.h"

enum { PYMALLOC_SIZE_MAX = 512, PYMALLOC_LEAST_ARENA = 256 << 10, UNPOOLING_LEAST_INTERVAL = 32 << 10 };

/* Ours take the context of those that they call. A thread may then meet any mixture of old and new words. */
static struct python_allocator originals[DOMAIN_COUNT];
static bool is_wrapped[DOMAIN_COUNT];
static size_t pooled_size_max; /* 0 unless we call pymalloc */

/* Where samples are rare, a picked block is asked for with a size too large for pymalloc's pools. pymalloc
 * then passes it to the raw domain, and later its free too. So its own free needs no wrapper, and stays
 * inlined in the interpreter. The padding comes to 2% of the heap at most. */
static bool unpools_picks;

static struct python_arena_allocator original_arenas;
static int (*original_print_statistics)(void *stream);

/* The hooks count bytes towards the next sample before they see that they are hidden. */
static inline uint64_t hide(void)
{
    recording_hide_begin();
    return sampling_countdown;
}

static inline void unhide(uint64_t countdown)
{
    sampling_countdown = countdown;
    recording_hide_end();
}

static inline size_t size_to_ask(size_t size, bool is_picked)
{
    return is_picked && unpools_picks && size <= PYMALLOC_SIZE_MAX ? PYMALLOC_SIZE_MAX + 1 : size;
}

static ALWAYS_INLINE void *recorded(struct caller caller, void *block, size_t size)
{
    python_stack_record(caller, block, size);
    return block;
}

static ALWAYS_INLINE void *sampled(struct caller caller, void *block, size_t size, bool is_picked)
{
    if (block && is_picked)
        heap_record_picked(python_stack_of_allocation, (void *)caller.hook_frame, block, size);
    return block;
}

static ALWAYS_INLINE void *allocate_each(const struct python_allocator *original, struct caller caller,
                                         void *context, size_t size)
{
    uint64_t countdown = hide();
    void *block = original->malloc(context, size);
    unhide(countdown);
    return recorded(caller, block, size);
}

static __attribute__((noinline)) void *allocate_sampled(void *context, size_t size,
                                                        const struct python_allocator *original)
{
    if (!unpools_picks)
        return allocate_each(original, CALLER(), context, size);
    bool is_picked = heap_picks(size);
    uint64_t countdown = hide();
    void *block = original->malloc(context, size_to_ask(size, is_picked));
    unhide(countdown);
    return sampled(CALLER(), block, size, is_picked);
}

/* A block that is not sampled and that pymalloc serves itself needs no hiding. */
static ALWAYS_INLINE bool passes_unseen(size_t size)
{
    return likely(size - 1 < pooled_size_max && sampling_skips(size));
}

static ALWAYS_INLINE void *allocate(const struct python_allocator *original, void *context, size_t size)
{
    if (passes_unseen(size))
        return original->malloc(context, size);
    return allocate_sampled(context, size, original);
}

static __attribute__((noinline)) void *allocate_zeroed_recorded(void *context, size_t count, size_t size,
                                                                const struct python_allocator *original)
{
    struct caller caller = CALLER();
    size_t total = hook_array_size(count, size);
    bool is_picked = unpools_picks && heap_picks(total);
    size_t asked = size_to_ask(total, is_picked);
    uint64_t countdown = hide();
    void *block =
        asked == total ? original->calloc(context, count, size) : original->calloc(context, 1, asked);
    unhide(countdown);
    return unpools_picks ? sampled(caller, block, total, is_picked) : recorded(caller, block, total);
}

static ALWAYS_INLINE void *allocate_zeroed(const struct python_allocator *original, void *context,
                                           size_t count, size_t size)
{
    if (passes_unseen(hook_array_size(count, size)))
        return original->calloc(context, count, size);
    return allocate_zeroed_recorded(context, count, size, original);
}

/* Unlike C's realloc, Python's keeps a block for size 0. */
static __attribute__((noinline)) void *resize_recorded(void *context, void *old, size_t size,
                                                       const struct python_allocator *original)
{
    struct caller caller = CALLER();
    struct heap_resize change;
    heap_resize_begin_by(&change, old, size ?: 1, python_stack_of_allocation, (void *)caller.hook_frame);
    uint64_t countdown = hide();
    void *block = original->realloc(context, old, size_to_ask(size, change.is_picked));
    unhide(countdown);
    heap_resize_end(&change, caller, block, size ?: 1);
    return block;
}

/* Hidden even if it is small, as the old block may be malloc's. */
static ALWAYS_INLINE void *resize(const struct python_allocator *original, void *context, void *old,
                                  size_t size)
{
    if (!sampling_skips_free((uintptr_t)old) || !sampling_skips(size))
        return resize_recorded(context, old, size, original);
    heap_resizing++;
    uint64_t countdown = hide();
    void *block = original->realloc(context, old, size);
    unhide(countdown);
    heap_resizing--;
    return block;
}

static ALWAYS_INLINE void release_hidden(void *context, void *block, const struct python_allocator *original)
{
    recording_hide_begin();
    original->free(context, block);
    recording_hide_end();
}

static __attribute__((noinline)) void release_slowly(void *context, void *block,
                                                     const struct python_allocator *original)
{
    heap_freeing_by(python_stack_of_free, NULL, block);
    release_hidden(context, block, original);
}

static ALWAYS_INLINE void release_each(const struct python_allocator *original, void *context, void *block)
{
    uint32_t stack = python_stack_known_of_free();
    if (likely(stack && heap_quick_free(heap_quick_mode(), heap_caller_key(0, stack), (uintptr_t)block)))
        release_hidden(context, block, original);
    else
        release_slowly(context, block, original);
}

/* A block that was not sampled needs no hiding, as the hook of free passes it over too. */
static ALWAYS_INLINE void release(const struct python_allocator *original, void *context, void *block)
{
    if (likely(sampling_skips_free((uintptr_t)block)))
        original->free(context, block);
    else
        release_slowly(context, block, original);
}

#define DEFINE_WRAPPERS(name, domain)                                      \
    static void *name##_malloc(void *context, size_t size)                 \
    {                                                                      \
        return allocate(&originals[domain], context, size);                \
    }                                                                      \
    static void *name##_malloc_each(void *context, size_t size)            \
    {                                                                      \
        return allocate_each(&originals[domain], CALLER(), context, size); \
    }                                                                      \
    static void name##_free_each(void *context, void *block)               \
    {                                                                      \
        release_each(&originals[domain], context, block);                  \
    }                                                                      \
    static void *name##_calloc(void *context, size_t count, size_t size)   \
    {                                                                      \
        return allocate_zeroed(&originals[domain], context, count, size);  \
    }                                                                      \
    static void *name##_realloc(void *context, void *old, size_t size)     \
    {                                                                      \
        return resize(&originals[domain], context, old, size);             \
    }                                                                      \
    static void name##_free(void *context, void *block)                    \
    {                                                                      \
        release(&originals[domain], context, block);                       \
    }

DEFINE_WRAPPERS(buffers, DOMAIN_MEMORY)
DEFINE_WRAPPERS(objects, DOMAIN_OBJECT)

/* The raw domain is malloc, which is recorded anyway. Threads' states are freed through it. */
static void raw_free(void *context, void *block)
{
    python_stack_await_readers();
    if (unpools_picks)
        release(&originals[DOMAIN_RAW], context, block);
    else
        originals[DOMAIN_RAW].free(context, block);
}

/* Each set is right under any settings, and quicker under its own. */
static const struct python_allocator wrappers_for_samples[DOMAIN_COUNT] = {
    [DOMAIN_RAW] = {.free = raw_free},
    [DOMAIN_MEMORY] = {NULL, buffers_malloc, buffers_calloc, buffers_realloc, buffers_free},
    [DOMAIN_OBJECT] = {NULL, objects_malloc, objects_calloc, objects_realloc, objects_free},
};

static const struct python_allocator wrappers_for_each[DOMAIN_COUNT] = {
    [DOMAIN_RAW] = {.free = raw_free},
    [DOMAIN_MEMORY] = {NULL, buffers_malloc_each, buffers_calloc, buffers_realloc, buffers_free_each},
    [DOMAIN_OBJECT] = {NULL, objects_malloc_each, objects_calloc, objects_realloc, objects_free_each},
};

static const struct python_allocator *wrappers = wrappers_for_each;

/* The freed blocks in pymalloc's arenas are no roots, but Python's frames come from here too. Where the size
 * alone must tell them apart, the heap is sampled, and a scan then allows for blocks that it does not know.
 */
static void *allocate_arena(void *context, size_t size)
{
    if (!recording_hidden_depth && !(sampling_interval && size >= PYMALLOC_LEAST_ARENA))
        return original_arenas.allocate(context, size);
    uint64_t countdown = hide();
    void *arena = original_arenas.allocate(context, size);
    unhide(countdown);
    if (arena)
        anchor_note_allocator_range(arena, size);
    return arena;
}

/* An allocator of the host's may give memory that is not a mapping of its own. */
static void wrap_arenas(void)
{
    struct python_arena_allocator present;
    python.api.get_arena_allocator(&present);
    if (!module_has_code_at(python.module, (uintptr_t)present.allocate))
        return;
    original_arenas = present;
    present.allocate = allocate_arena;
    python.api.set_arena_allocator(&present);
}

/* tracemalloc's context is the allocator that it calls, and puts back when it stops, so ours belong there.
 * That of Python's debugging hooks starts with a letter. NULL if this is not tracemalloc's. */
static struct python_allocator *beneath_tracemalloc(const struct python_allocator *allocator)
{
    struct python_allocator *inner = allocator->context;
    bool is_pythons =
        module_has_code_at(python.module, (uintptr_t)allocator->free) && modules_find((uintptr_t)inner);
    return is_pythons && (uintptr_t)inner->context % sizeof(void *) == 0 ? inner : NULL;
}

static void install(enum python_domain domain, struct python_allocator *beneath,
                    struct python_allocator allocator)
{
    if (beneath)
        *beneath = allocator;
    else
        python.api.set_allocator(domain, &allocator);
}

/* No block may be recorded before its free would be. */
static void wrap_domain(enum python_domain domain)
{
    struct python_allocator allocator;
    python.api.get_allocator(domain, &allocator);
    struct python_allocator *beneath = beneath_tracemalloc(&allocator);
    originals[domain] = allocator = beneath ? *beneath : allocator;
    is_wrapped[domain] = true;
    if (domain == DOMAIN_RAW || !unpools_picks)
        allocator.free = wrappers[domain].free;
    install(domain, beneath, allocator);
    if (domain == DOMAIN_RAW)
        return;
    allocator.realloc = wrappers[domain].realloc;
    install(domain, beneath, allocator);
    allocator.malloc = wrappers[domain].malloc;
    allocator.calloc = wrappers[domain].calloc;
    install(domain, beneath, allocator);
}

void python_allocator_wrap(void)
{
    heap_note_kind_of_block(SCAN_HAS_SCRIPT_HEAP);
    const char *name = python.api.allocator_name();
    if (name || !is_wrapped[DOMAIN_OBJECT]) {
        pooled_size_max = name && strcmp(name, "pymalloc") == 0 ? PYMALLOC_SIZE_MAX : 0;
        wrappers = image_settings.sample_interval || image_settings.max_size ? wrappers_for_samples
                                                                             : wrappers_for_each;
        /* The wrappers of an attach may outlast it, and serve another with other settings. */
        unpools_picks = pooled_size_max && !image_library_is_late && !image_is_attaching &&
                        image_settings.sample_interval >= UNPOOLING_LEAST_INTERVAL;
    }
    for (enum python_domain domain = 0; domain < DOMAIN_COUNT; domain++)
        if (name || !is_wrapped[domain])
            wrap_domain(domain);
    wrap_arenas();
}

void python_allocator_unwrap(void)
{
    for (enum python_domain domain = 0; domain < DOMAIN_COUNT; domain++) {
        struct python_allocator present;
        python.api.get_allocator(domain, &present);
        if (present.free == wrappers[domain].free || present.realloc == wrappers[domain].realloc) {
            python.api.set_allocator(domain, &originals[domain]);
            is_wrapped[domain] = false;
        }
    }
    struct python_arena_allocator arenas;
    python.api.get_arena_allocator(&arenas);
    if (arenas.allocate == allocate_arena)
        python.api.set_arena_allocator(&original_arenas);
}

/* Python prints pymalloc's figures only if it finds pymalloc in place. */
static int print_statistics(void *stream)
{
    struct python_allocator present, bare;
    python.api.get_allocator(DOMAIN_OBJECT, &present);
    bare = present;
    bare.malloc =
        present.malloc == wrappers[DOMAIN_OBJECT].malloc ? originals[DOMAIN_OBJECT].malloc : present.malloc;
    python.api.set_allocator(DOMAIN_OBJECT, &bare);
    int has_printed = original_print_statistics(stream);
    python.api.set_allocator(DOMAIN_OBJECT, &present);
    return has_printed;
}

void python_allocator_keep_statistics(void)
{
    void *print = lookup_address(python.module->map, "_PyObject_DebugMallocStats", NULL);
    if (print)
        entry_patch(print, print_statistics, (void **)&original_print_statistics);
}

void python_allocator_forget(void)
{
    for (enum python_domain domain = 0; domain < DOMAIN_COUNT; domain++)
        is_wrapped[domain] = false;
}

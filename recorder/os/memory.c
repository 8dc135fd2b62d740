#include "recorder/os/memory.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "recorder/os/os.h"

enum {
    SMALLEST_SHIFT = 4,
    CLASS_COUNT = 12,
    PAGES_FROM = 1 << (SMALLEST_SHIFT + CLASS_COUNT - 1),
    ARENA_SIZE = 256 << 10,
    SPARE_FOR_NEEDS = 2 << 20,
    LARGEST_ALIGNMENT = 64,
    ADDRESS_BITS = 48
};

struct arena {
    char *pages;
    _Atomic size_t used;
    size_t size;
};

/* The bits above a list's address count its changes, so that a stale head is never taken for the present one.
 */
static _Atomic uint64_t free_lists[CLASS_COUNT];
static struct arena *_Atomic current_arena;

static struct arena built_in_arena = {.pages = os_built_in_pages, .size = sizeof os_built_in_pages};
static struct arena *_Atomic spare_arena = &built_in_arena;
static _Atomic bool prefers_spare;

static unsigned class_of(size_t size)
{
    return size <= 1U << SMALLEST_SHIFT ? 0 : 64 - __builtin_clzl(size - 1) - SMALLEST_SHIFT;
}

static void *address_of(uint64_t head)
{
    return (void *)(head & ((UINT64_C(1) << ADDRESS_BITS) - 1));
}

static uint64_t head_after(uint64_t head, void *first)
{
    return ((head >> ADDRESS_BITS) + 1) << ADDRESS_BITS | (uintptr_t)address_of((uintptr_t)first);
}

static void *take_freed(_Atomic uint64_t *list)
{
    uint64_t head = *list;
    void **first;
    while ((first = address_of(head)) && !atomic_compare_exchange_weak(list, &head, head_after(head, *first)))
        continue;
    return first;
}

static struct arena *arena_new(size_t size)
{
    struct arena *arena = os_map_from_system(size);
    if (arena)
        *arena = (struct arena){(char *)arena, sizeof *arena, size};
    return arena;
}

static void *arena_take(struct arena *arena, size_t size, size_t alignment)
{
    if (!arena)
        return NULL;
    size_t used = arena->used, start;
    do {
        start = round_up(used, alignment);
        if (start > arena->size || size > arena->size - start)
            return NULL;
    } while (!atomic_compare_exchange_weak(&arena->used, &used, start + size));
    return arena->pages + start;
}

void *memory_take_spare_pages(size_t size)
{
    return prefers_spare ? arena_take(spare_arena, round_up(size, os_page_size()), os_page_size()) : NULL;
}

bool memory_is_scarce(void)
{
    return prefers_spare;
}

bool memory_is_short(void)
{
    const struct arena *spare = spare_arena;
    return prefers_spare && spare->size - spare->used < SPARE_FOR_NEEDS;
}

static void *take_fresh(size_t size)
{
    size_t alignment = size < LARGEST_ALIGNMENT ? size : LARGEST_ALIGNMENT;
    for (;;) {
        struct arena *arena = current_arena;
        void *memory = arena_take(arena, size, alignment);
        if (memory || (prefers_spare && (memory = arena_take(spare_arena, size, alignment))))
            return memory;
        if (!arena)
            os_avoid_huge_pages(os_built_in_pages, sizeof os_built_in_pages);
        struct arena *fresh = arena_new(ARENA_SIZE);
        if (!fresh) {
            memory_prefer_spare();
            return arena_take(spare_arena, size, alignment);
        }
        if (!atomic_compare_exchange_strong(&current_arena, &arena, fresh))
            os_unmap(fresh, ARENA_SIZE);
    }
}

void *memory_map_pages(size_t size)
{
    void *pages = memory_take_spare_pages(size);
    if (pages || (pages = os_map_from_system(round_up(size, os_page_size()))))
        return pages;
    memory_prefer_spare();
    return memory_take_spare_pages(size);
}

void *memory_allocate(size_t size)
{
    if (size >= PAGES_FROM)
        return memory_map_pages(size);
    unsigned class = class_of(size);
    void *memory = take_freed(&free_lists[class]);
    size_t class_size = (size_t)1 << (class + SMALLEST_SHIFT);
    return memory ? memset(memory, 0, class_size) : take_fresh(class_size);
}

void memory_free(void *memory, size_t size)
{
    if (!memory)
        return;
    if (size >= PAGES_FROM) {
        os_unmap(memory, size);
        return;
    }
    _Atomic uint64_t *list = &free_lists[class_of(size)];
    uint64_t head = *list;
    do
        *(void **)memory = address_of(head);
    while (!atomic_compare_exchange_weak(list, &head, head_after(head, memory)));
}

bool memory_discard_pages(void *pages, size_t size)
{
    return os_call(SYS_madvise, pages, size, MADV_DONTNEED) == 0;
}

void memory_clear_pages(void *pages, size_t size)
{
    if (pages && !memory_discard_pages(pages, size))
        memset(pages, 0, size);
}

char *memory_copy_text(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = memory_allocate(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void memory_set_aside(size_t size)
{
    struct arena *arena = spare_arena == &built_in_arena ? arena_new(size) : NULL;
    if (arena)
        spare_arena = arena;
}

void memory_prefer_spare(void)
{
    prefers_spare = true;
}

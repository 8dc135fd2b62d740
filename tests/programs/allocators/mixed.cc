/* Mixes the standard calls with an allocator's own. It keeps one block of each size from 3001 up, and frees a
 * second. The allocator's functions are weak, so that any allocator or none can be linked or preloaded. */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <new>

#define WEAK extern "C" __attribute__((weak))

WEAK void *mallocx(size_t size, int flags);
WEAK void *rallocx(void *block, size_t size, int flags);
WEAK size_t xallocx(void *block, size_t size, size_t extra, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);
WEAK void *mi_malloc(size_t size);
WEAK void *mi_calloc_aligned(size_t count, size_t size, size_t alignment);
WEAK void *mi_heap_get_default();
WEAK void *mi_heap_realloc(void *heap, void *block, size_t size);
WEAK void mi_free_size(void *block, size_t size);
WEAK void *tc_malloc(size_t size);
WEAK void *tc_newarray(size_t size);
WEAK void tc_deletearray(void *block);
WEAK void tc_free_sized(void *block, size_t size);

template <typename Allocate, typename Release> static void keep_one(Allocate allocate, Release release)
{
    for (int i = 0; i < 2; i++) {
        void *block = allocate();
        if (!block)
            abort();
        if (i)
            release(block);
    }
}

static void standard_calls()
{
    const std::align_val_t wide{64};
    keep_one([] { return malloc(3001); }, [](void *block) { free(block); });
    keep_one([] { return calloc(2, 1501); }, [](void *block) { free(block); });
    keep_one([] { return realloc(malloc(7), 3003); }, [](void *block) { free(block); });
    keep_one([] { return reallocarray(malloc(7), 4, 751); }, [](void *block) { free(block); });
    keep_one([] { return operator new(3005); }, [](void *block) { operator delete(block, 3005); });
    keep_one([] { return operator new[](3006, std::nothrow); },
             [](void *block) { operator delete[](block); });
    keep_one([&] { return operator new(3007, wide); }, [&](void *block) { operator delete(block, wide); });
    keep_one([] { return operator new[](0); }, [](void *block) { operator delete[](block); });
}

static void own_calls()
{
    if (mallocx) {
        keep_one([] { return mallocx(3011, 0); }, [](void *block) { sdallocx(block, 3011, 0); });
        keep_one([] { return rallocx(malloc(7), 3012, 0); }, [](void *block) { free(block); });
        keep_one(
            [] {
                void *block = malloc(2900);
                return xallocx(block, 3013, 0, 0) >= 3013 ? block : nullptr;
            },
            [](void *block) { free(block); });
    } else if (mi_malloc) {
        keep_one([] { return mi_malloc(3011); }, [](void *block) { mi_free_size(block, 3011); });
        keep_one([] { return mi_calloc_aligned(2, 1506, 64); }, [](void *block) { free(block); });
        keep_one([] { return mi_heap_realloc(mi_heap_get_default(), malloc(7), 3013); },
                 [](void *block) { free(block); });
    } else if (tc_malloc) {
        auto looked_up = reinterpret_cast<void *(*)(size_t)>(dlsym(RTLD_DEFAULT, "tc_malloc"));
        keep_one([] { return tc_malloc(3011); }, [](void *block) { tc_free_sized(block, 3011); });
        keep_one([] { return tc_newarray(3012); }, [](void *block) { tc_deletearray(block); });
        keep_one([&] { return (looked_up ? looked_up : tc_malloc)(3013); }, [](void *block) { free(block); });
    }
}

int main()
{
    standard_calls();
    own_calls();
    try {
        /* Debian's mimalloc aborts where it should throw. */
        if (mi_malloc)
            throw std::bad_alloc();
        puts(static_cast<char *>(operator new (size_t{1} << 62)));
    } catch (const std::bad_alloc &) {
        puts("refused");
    }
}

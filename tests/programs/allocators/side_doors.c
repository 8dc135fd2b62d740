/* Ways to an allocator that pass no exported name. `take` makes 10 blocks, and 9 of them are freed. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

void *__libc_malloc(size_t size);
void __libc_free(void *block);

static void *take(void *(*allocate)(size_t))
{
    return allocate(100);
}

static void take_ten(void *(*allocate)(size_t), void (*release)(void *))
{
    for (int i = 0; i < 9; i++)
        release(take(allocate));
    take(allocate);
}

#ifdef MIMALLOC
#include <mimalloc.h>

static void destroy_heap(void)
{
    mi_heap_t *heap = mi_heap_new();
    for (int i = 0; i < 10; i++)
        mi_heap_malloc(heap, 100);
    mi_heap_destroy(heap);
}
#endif

int main(int argc, char **argv)
{
    (void)argc;
    if (strcmp(argv[1], "inner_names") == 0) {
        take_ten(__libc_malloc, __libc_free);
    } else if (strcmp(argv[1], "handle") == 0) {
        void *library = dlopen("libc.so.6", RTLD_NOW);
        take_ten(dlsym(library, "malloc"), dlsym(library, "free"));
    } else if (strcmp(argv[1], "namespace") == 0) {
        void *library = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
        take_ten(dlsym(library, "malloc"), dlsym(library, "free"));
    }
#ifdef MIMALLOC
    destroy_heap();
#endif
    return 0;
}

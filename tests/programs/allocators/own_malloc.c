/* An allocator whose functions call one another, for an executable or a library. It never reuses memory. */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static _Alignas(64) char arena[16 << 20];
static size_t used;

void *aligned_alloc(size_t alignment, size_t size)
{
    size_t start = (used + sizeof size + alignment - 1) / alignment * alignment;
    if (size > sizeof arena - start) {
        errno = ENOMEM;
        return NULL;
    }
    memcpy(arena + start - sizeof size, &size, sizeof size);
    used = start + size;
    return arena + start;
}

void *malloc(size_t size)
{
    return aligned_alloc(16, size);
}

void free(void *block)
{
    if (block)
        memset((size_t *)block - 1, 0, sizeof(size_t));
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
    void *block = malloc(size);
    size_t old_size = old ? ((size_t *)old)[-1] : 0;
    if (block && old) {
        memcpy(block, old, old_size < size ? old_size : size);
        free(old);
    }
    return block;
}

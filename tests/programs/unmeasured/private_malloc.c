/* A plugin that takes its memory from a malloc of its own. */
#include <stddef.h>

static _Alignas(16) char pool[1 << 16];
static size_t used;

__attribute__((noinline)) void *malloc(size_t size)
{
    used += (size + 15) / 16 * 16;
    return pool + sizeof pool - used;
}

__attribute__((noinline)) void free(void *block)
{
    *(volatile char *)block = 0;
}

__attribute__((visibility("default"))) void *work(void)
{
    free(malloc(3061));
    return malloc(3061);
}

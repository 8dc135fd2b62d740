/* Defines malloc itself, and calls it directly. */
#include <string.h>

#include "common.h"

static _Alignas(16) char arena[1 << 22];
static size_t used;

KEEP void *malloc(size_t size)
{
    void *block = arena + used;
    used += (size + 15) & ~(size_t)15;
    return block;
}

KEEP void free(void *block)
{
    (void)block;
}

KEEP void *calloc(size_t count, size_t size)
{
    void *volatile block = malloc(count * size);
    return block;
}

KEEP void *realloc(void *old, size_t size)
{
    void *block = malloc(size);
    return old ? memmove(block, old, size) : block;
}

int main(void)
{
    for (int i = 0; i < 25; i++) {
        void *volatile block = malloc(40); /* runs 25 */
        free(block);
    }
    return 0;
}

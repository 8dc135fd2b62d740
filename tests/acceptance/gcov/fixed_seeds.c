/* Duktape seeds its hashes and its sort from the time and the address of its first block.
 * With both fixed (by the linker's --wrap), every run executes the same lines equally often. */
#include <stddef.h>
#include <sys/mman.h>
#include <sys/time.h>

#define FIRST_BLOCK ((void *)0x300000000)

void *__real_malloc(size_t size);
void __real_free(void *block);

void *__wrap_malloc(size_t size)
{
    static long calls;
    if (calls++ > 0)
        return __real_malloc(size);
    return mmap(FIRST_BLOCK, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
                -1, 0);
}

void __wrap_free(void *block)
{
    if (block != FIRST_BLOCK)
        __real_free(block);
}

int __wrap_gettimeofday(struct timeval *now, void *zone)
{
    (void)zone;
    *now = (struct timeval){.tv_sec = 1};
    return 0;
}

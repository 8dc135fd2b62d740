/* An allocator beside its callers, which gcc lets keep values in the registers that it does not use. */
#include <stdio.h>
#include <string.h>

static char pool[1 << 20];
static size_t used;

__attribute__((noinline)) void *malloc(size_t size)
{
    used += (size + 15) & ~(size_t)15;
    return pool + sizeof pool - used;
}

__attribute__((noinline)) void free(void *block)
{
    __asm__ volatile("" : : "r"(block));
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

static void *volatile kept;

static void early(void)
{
    kept = malloc(7);
}

__attribute__((section(".preinit_array"), used)) static void (*run_early)(void) = early;

int main(int argc, char **argv)
{
    size_t used_before = used, a = strlen(argv[0]), b = 3, c = 7;
    double sum = argc;
    for (int i = 0; i < 1000; i++) {
        void *block = malloc(10 + argc);
        a = a * 3 + b;
        b ^= a >> 3;
        c += a ^ b;
        sum = sum * 1.0001 + i;
        free(block);
    }
    printf("%zu %zu %zu %zu %f\n", used_before, a, b, c, sum);
    return 0;
}

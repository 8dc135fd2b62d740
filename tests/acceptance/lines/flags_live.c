/* State that is live across basic-block boundaries, where a counter would go: the status
   flags, the red zone below the stack pointer, and the scratch registers. */
/* expect exit=0 */
#include <limits.h>

#include "case.h"

/* The carry stays live round a loop, which also uses the short-only jrcxz and loop. */
static KEEP void add_wide(long *sum, long *other, long size) /* expect function=add_wide calls=10 */
{
    __asm__ volatile("   clc\n"
                     "   jrcxz 2f\n"
                     "1: mov (%1), %%rax\n"
                     "   adc %%rax, (%0)\n"
                     "   lea 8(%0), %0\n"
                     "   lea 8(%1), %1\n"
                     "   loop 1b\n"
                     "2:"
                     : "+r"(sum), "+r"(other), "+c"(size)
                     :
                     : "rax", "cc", "memory");
    sink = 1; /* expect count=10 */
}

/* One comparison feeds three branches, the last of them on the overflow flag. */
static KEEP int order(long a, long b) /* expect function=order calls=40 */
{
    int result;
    __asm__ volatile("   cmp %2, %1\n"
                     "   mov $0, %0\n"
                     "   je 1f\n"
                     "   mov $1, %0\n"
                     "   jg 1f\n"
                     "   mov $-1, %0\n"
                     "   jno 1f\n"
                     "   mov $-2, %0\n"
                     "1:"
                     : "=&r"(result)
                     : "r"(a), "r"(b)
                     : "cc");
    sink = result; /* expect count=40 */
    return result;
}

/* Any mix of the six status flags survives a jump. The lea steps over the compiler's locals. */
static KEEP long keep_flags(long flags) /* expect function=keep_flags calls=640 */
{
    __asm__ volatile("   lea -128(%%rsp), %%rsp\n"
                     "   push %0\n"
                     "   popfq\n"
                     "   jmp 1f\n"
                     "   ud2\n"
                     "1: pushfq\n"
                     "   pop %0\n"
                     "   lea 128(%%rsp), %%rsp"
                     : "+r"(flags)
                     :
                     : "cc");
    return flags & 0x8d5;
}

/* Fills all 128 bytes of the red zone in one loop and adds them up in another. */
static KEEP long red_zone(long seed) /* expect function=red_zone calls=10 */
{
    long total = 0;
    __asm__ volatile("   lea -128(%%rsp), %%rsp\n"
                     "   mov $-16, %%r11\n"
                     "1: lea (%1,%%r11), %%r10\n"
                     "   mov %%r10, (%%rsp,%%r11,8)\n"
                     "   inc %%r11\n"
                     "   jnz 1b\n"
                     "   mov $-16, %%r11\n"
                     "2: add (%%rsp,%%r11,8), %0\n"
                     "   inc %%r11\n"
                     "   jnz 2b\n"
                     "   lea 128(%%rsp), %%rsp"
                     : "+&a"(total)
                     : "r"(seed)
                     : "r10", "r11", "cc");
    sink = total; /* expect count=10 */
    return total;
}

/* Not KEEP: gcc -O2 sees which registers this leaves alone, and its caller relies on that. */
static __attribute__((noinline)) long frugal(long x)
{
    sink = x; /* expect count=10 */
    return x + 1;
}

static KEEP long crowded(volatile long *v) /* expect function=crowded calls=10 */
{
    long a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7];
    long x = frugal(a);
    return (a ^ x) + (b ^ x) + (c ^ x) + (d ^ x) + (e ^ x) + (f ^ x) + (g ^ x) + (h ^ x);
}

int main(void)
{
    for (long i = 0; i < 10; i++) {
        long sum[] = {-1, -1, -1, i}, one[] = {1, 0, 0, 0};
        add_wide(sum, one, 4);
        CHECK(sum[0] == 0 && sum[1] == 0 && sum[2] == 0 && sum[3] == i + 1);
        CHECK(order(i, i) == 0 && order(i, -1) == 1);
        CHECK(order(i, 10) == -1 && order(LONG_MIN, i + 1) == -2);
        for (long flags = 0; flags <= 0x8d5; flags++)
            if ((flags & ~0x8d5) == 0)
                CHECK(keep_flags(flags) == flags);
        CHECK(red_zone(i) == 16 * i - 136);
        CHECK(crowded((long[]){0, 2, 4, 8, 16, 32, 64, 128}) == 262);
    }
    puts("all state intact");
    return 0;
}

/* jemalloc's names as a Rust program has them, exported to no one, beside a function that only shares a name
 * with one of tcmalloc's. */
#include <stdio.h>

static char arena[1 << 16];
static size_t used, freed;

static void *_rjem_malloc(size_t size)
{
    used += size;
    return arena + used - size;
}

static void _rjem_sdallocx(void *block, size_t size, int flags)
{
    freed += block && !flags ? size : 0;
}

static double tc_malloc(double factor)
{
    return factor * (double)(used - freed);
}

int main(void)
{
    for (int i = 0; i < 2; i++) {
        void *block = _rjem_malloc(3051);
        if (i)
            _rjem_sdallocx(block, 3051, 0);
    }
    printf("%f\n", tc_malloc(1.5));
    return 0;
}

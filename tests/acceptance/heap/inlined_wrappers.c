/* xmalloc-style wrappers are inlined three deep, so their frames exist only in the
 * debug information. */
/* expect exit=0 */
#include "check.h"

#define INLINE static inline __attribute__((always_inline))

INLINE void *xmalloc(size_t size)
{
    void *p = malloc(size); /* expect allocs=501 bytes=25000 live=1000 */
    CHECK(p);
    return p;
}

INLINE char *string_new(size_t length)
{
    return xmalloc(length + 1); /* expect through allocs=300 bytes=8000 */
}

INLINE long *array_new(size_t count)
{
    return xmalloc(count * sizeof(long)); /* expect through allocs=201 bytes=17000 */
}

INLINE void record_touch(void)
{
    free(string_new(31)); /* expect through allocs=200 bytes=6400 */
    free(array_new(10));  /* expect through allocs=200 bytes=16000 */
}

__attribute__((noipa)) static void update(void)
{
    record_touch(); /* expect through allocs=200 bytes=11200 */
}

int main(void)
{
    long *table = array_new(125); /* expect through allocs=1 bytes=1000 */
    for (int i = 0; i < 100; i++) {
        update();             /* expect through allocs=200 bytes=11200 */
        record_touch();       /* expect through allocs=200 bytes=11200 */
        free(string_new(15)); /* expect through allocs=100 bytes=1600 */
        table[i] = i;
    }
    printf("last %ld\n", table[99]);
    return 0;
}

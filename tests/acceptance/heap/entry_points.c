/* Real programs use the whole C allocation interface, and rely on its alignment,
 * zeroing and malloc_usable_size guarantees. */
/* expect exit=0 */
#include "check.h"
#include <malloc.h>
#include <stdint.h>
#include <string.h>

/* Checks a block, then fills all of it, as the caller is entitled to. */
static void use(void *p, size_t size, size_t alignment)
{
    CHECK(p && (uintptr_t)p % alignment == 0);
    CHECK(malloc_usable_size(p) >= size);
    memset(p, 'x', malloc_usable_size(p));
}

/* Ten rounds. The last one keeps its blocks. */
static void one_round(int keep)
{
    size_t page = sysconf(_SC_PAGESIZE);
    void *b[10];

    b[0] = malloc(100); /* expect allocs=10 bytes=1000 live=100 */
    use(b[0], 100, 16);

    b[1] = calloc(7, 30); /* expect allocs=10 bytes=2100 live=210 */
    for (int i = 0; i < 210; i++)
        CHECK(b[1] && ((char *)b[1])[i] == 0);
    use(b[1], 210, 16);

    char *p = realloc(NULL, 40); /* expect allocs=10 bytes=400 live=0 */
    use(p, 40, 16);
    p = realloc(p, 300000); /* expect allocs=10 bytes=3000000 live=0 */
    CHECK(p && p[39] == 'x');
    b[2] = realloc(p, 50); /* expect allocs=10 bytes=500 live=50 */
    use(b[2], 50, 16);

    p = reallocarray(NULL, 5, 12); /* expect allocs=10 bytes=600 live=0 */
    use(p, 60, 16);
    b[3] = reallocarray(p, 50, 12); /* expect allocs=10 bytes=6000 live=600 */
    use(b[3], 600, 16);

    int rc = posix_memalign(&b[4], 256, 70); /* expect allocs=10 bytes=700 live=70 */
    CHECK(rc == 0);
    use(b[4], 70, 256);

    b[5] = aligned_alloc(64, 192); /* expect allocs=10 bytes=1920 live=192 */
    use(b[5], 192, 64);
    b[6] = memalign(1024, 90); /* expect allocs=10 bytes=900 live=90 */
    use(b[6], 90, 1024);
    b[7] = valloc(110); /* expect allocs=10 bytes=1100 live=110 */
    use(b[7], 110, page);
    b[8] = pvalloc(130); /* expect allocs=10 bytes=1300 live=130 */
    use(b[8], page, page);

    b[9] = strdup("twelve chars"); /* expect allocs=10 bytes=130 live=13 */
    CHECK(b[9] && strcmp(b[9], "twelve chars") == 0);

    p = malloc(0); /* expect allocs=10 bytes=0 live=0 */
    CHECK(p);
    free(p);

    p = malloc(77);    /* expect allocs=10 bytes=770 live=0 */
    p = realloc(p, 0); /* expect allocs=0 bytes=0 live=0 */
    CHECK(!p);

    for (int i = 0; i < 10 && !keep; i++)
        free(b[i]);
}

int main(void)
{
    for (int i = 0; i < 10; i++)
        one_round(i == 9);
    puts("all entry points work");
    return 0;
}

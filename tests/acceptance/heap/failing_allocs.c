/* A parser is handed absurd sizes and recovers: failures return NULL and set errno,
 * a failed realloc leaves the old block alone, and free does not touch errno. */
/* expect exit=0 */
#include "check.h"
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <string.h>

static volatile size_t huge = SIZE_MAX / 2 - 65535;
static volatile size_t four_gib = (size_t)1 << 32;

static void check_refused(void *p)
{
    CHECK(!p && errno == ENOMEM);
    errno = 0;
}

int main(void)
{
    errno = 0;
    check_refused(malloc(huge));            /* expect allocs=0 bytes=0 live=0 */
    check_refused(calloc(huge, 16));        /* expect allocs=0 bytes=0 live=0 */
    check_refused(aligned_alloc(64, huge)); /* expect allocs=0 bytes=0 live=0 */
    check_refused(memalign(64, huge));      /* expect allocs=0 bytes=0 live=0 */
    check_refused(valloc(huge));            /* expect allocs=0 bytes=0 live=0 */
    check_refused(pvalloc(huge));           /* expect allocs=0 bytes=0 live=0 */

    char *volatile kept = malloc(64); /* expect allocs=1 bytes=64 live=64 */
    CHECK(kept);
    strcpy(kept, "still here");
    errno = 0;
    check_refused(realloc(kept, huge));          /* expect allocs=0 bytes=0 live=0 */
    check_refused(reallocarray(kept, huge, 16)); /* expect allocs=0 bytes=0 live=0 */

    /* This product wraps around to 0, which must not be taken for a free. */
    check_refused(reallocarray(kept, four_gib, four_gib)); /* expect allocs=0 bytes=0 live=0 */
    puts(kept);

    void *out = kept;
    int rc = posix_memalign(&out, 24, 100); /* expect allocs=0 bytes=0 live=0 */
    CHECK(rc == EINVAL && out == kept);
    rc = posix_memalign(&out, 64, huge); /* expect allocs=0 bytes=0 live=0 */
    CHECK(rc == ENOMEM && out == kept);

    for (int i = 0; i < 50000; i++) {
        void *p = malloc(32); /* expect allocs=50000 bytes=1600000 live=0 */
        errno = EDOM;
        free(p);
        free(NULL);
        CHECK(errno == EDOM);
    }
    return 0;
}

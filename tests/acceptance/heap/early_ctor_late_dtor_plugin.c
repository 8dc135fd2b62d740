/* A library that early_ctor_late_dtor links against. It starts before any preloaded
 * library and stops after it. */
#include "check.h"

static void *entries[100], *index_block;

/* Registered before main was entered, so it runs after every library's destructor. */
static void very_last(int status, void *arg)
{
    (void)status;
    free(arg);
    void *p = malloc(55); /* expect allocs=1 bytes=55 live=55 */
    CHECK(p);
    puts("last exit handler");
}

__attribute__((constructor)) static void start(void)
{
    for (int i = 0; i < 100; i++)
        entries[i] = calloc(4, 50); /* expect allocs=100 bytes=20000 live=2000 */
    index_block = malloc(300);      /* expect allocs=1 bytes=300 live=0 */
    CHECK(on_exit(very_last, index_block) == 0);
}

__attribute__((destructor)) static void stop(void)
{
    for (int i = 10; i < 100; i++)
        free(entries[i]);
    void *p = malloc(66); /* expect allocs=1 bytes=66 live=66 */
    CHECK(p);
    puts("library destructor");
}

int registry_ready(void)
{
    return entries[99] && index_block;
}

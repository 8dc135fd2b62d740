/* Uses every part of api.h; also valid C++. `uses_api events|cycle|reset|detach|snapshot|pool`. */
#include <errno.h>

#include <libtrace/api.h>

#include "calls/calls.h"

static void *volatile kept;

static KEEP void work(int count)
{
    while (count-- > 0)
        kept = malloc(100);
    NO_TAIL_CALL();
}

static KEEP void events(void)
{
    static char large[LIBTRACE_MAX_PAYLOAD + 1];
    work(1);
    libtrace_mark("begin");
    work(20);
    libtrace_event("a\0b", 3);
    libtrace_typed_event(65535, "typed", 5);
    libtrace_event(NULL, 0);
    libtrace_event(large, sizeof large);
    libtrace_mark("end");
    work(300);
    NO_TAIL_CALL();
}

static KEEP void stops(void)
{
    printf("%d", libtrace_stop());
    NO_TAIL_CALL();
}

static KEEP void starts(void)
{
    printf("%d", libtrace_start());
    work(300);
    NO_TAIL_CALL();
}

static KEEP void cycle(void)
{
    work(1);
    stops();
    printf("%d", libtrace_is_recording());
    work(20);
    libtrace_event("unseen", 6);
    starts();
    NO_TAIL_CALL();
}

static KEEP void pool(void)
{
    char *arena = (char *)malloc(4096);
    kept = arena;
    for (size_t index = 0; index < 8; index++)
        libtrace_pool_allocated(arena + 64 * index, 64); /* the pool's line */
    for (size_t index = 0; index < 3; index++)
        libtrace_pool_freed(arena + 64 * index);
}

int main(int argc, char **argv)
{
    const char *what = argv[argc - 1];
    printf("%d", libtrace_is_recording());
    errno = EDOM;
    if (strcmp(what, "events") == 0) {
        events();
    } else if (strcmp(what, "cycle") == 0) {
        cycle();
    } else if (strcmp(what, "pool") == 0) {
        pool();
    } else {
        work(1);
        printf("%d", strcmp(what, "reset") == 0    ? libtrace_reset()
                     : strcmp(what, "detach") == 0 ? libtrace_detach()
                                                   : libtrace_snapshot("snapshot"));
        printf("%d", libtrace_start());
        work(20);
    }
    return errno != EDOM;
}

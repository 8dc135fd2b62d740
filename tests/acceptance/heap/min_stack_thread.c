/* Timer and watchdog threads often get the smallest stack allowed. Static thread-local
 * storage comes out of that same space, which leaves an allocator only a few kilobytes. */
/* expect exit=0 */
#include "check.h"
#include <limits.h>
#include <pthread.h>
#include <string.h>

__attribute__((noipa)) static void tick(void)
{
    char line[2048];
    memset(line, 'w', sizeof line - 1);
    line[sizeof line - 1] = 0;
    char *copy = strdup(line); /* expect allocs=5000 bytes=10240000 live=0 */
    CHECK(copy && strcmp(copy, line) == 0);
    free(copy);
}

static void *watchdog(void *arg)
{
    (void)arg;
    for (int i = 0; i < 5000; i++)
        tick();        /* expect through allocs=5000 bytes=10240000 */
    return malloc(40); /* expect allocs=1 bytes=40 live=40 */
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t attr;
    void *result;
    pthread_attr_init(&attr);
    CHECK(pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attr, watchdog, NULL) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result);
    puts("small stack was enough");
    return 0;
}

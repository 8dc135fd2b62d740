/* Linked into duk_host, makes duktape's random numbers the same in each run. */
#include <sys/time.h>

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    (void)zone;
    *now = (struct timeval){.tv_sec = 1};
    return 0;
}

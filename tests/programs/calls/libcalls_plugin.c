/* A library for libcalls_thrown.cc, which may be measured or not. */
#include <unistd.h>

int plugin_count(void);
int plugin_sleep(void);

int plugin_count(void)
{
    static int count;
    return ++count;
}

int plugin_sleep(void)
{
    return usleep(10000);
}

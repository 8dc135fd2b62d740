#include "common.h"

__thread long plugin_total;

static __attribute__((constructor)) void start(void)
{
    sink = 1; /* runs 50 */
}

long plugin_add(long value);

long plugin_add(long value)
{
    return plugin_total += value; /* runs 100 */
}

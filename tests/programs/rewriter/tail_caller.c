/* As a library, it ends in a jump to a function of another library. As a program, it calls that library. */
#include "common.h"

long plugin_add(long value);
long pass_on(long value);

#ifdef AS_LIBRARY
long pass_on(long value)
{
    return plugin_add(value + 1);
}
#else
int main(void)
{
    for (int i = 0; i < 7; i++)
        sink = pass_on(i);
    return 0;
}
#endif

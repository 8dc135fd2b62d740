#include <stdio.h>

#include "mixed.h"

#ifdef __OPTIMIZE__
int main(int count, char **arguments)
{
    (void)arguments;
    return clamp(count, limit()) != 1;
}
#else
int never_called(int value)
{
    return unused_when_optimised(clamp(value, limit()));
}
#endif

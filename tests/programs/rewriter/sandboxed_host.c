/* Loads a plugin under a seccomp filter that kills for geteuid. */
#include <dlfcn.h>

#include "calls/forbid.h"

int main(int count, char **arguments)
{
    forbid(SYS_geteuid);
    REQUIRE(count == 2 && dlopen(arguments[1], RTLD_NOW));
    return 0;
}

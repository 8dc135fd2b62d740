/* A plugin whose constructor never returns, so that the loader's lock stays taken. */
#include <unistd.h>

__attribute__((constructor)) static void stay(void)
{
    if (write(STDOUT_FILENO, "0\n", 2) == 2)
        pause();
}

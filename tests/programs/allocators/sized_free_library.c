/* Passes for a C library, with the sized frees of glibc 2.43: they call whichever free the process has. */
#include <stdlib.h>

const char *gnu_get_libc_version(void)
{
    return "2.43";
}

void free_sized(void *block, size_t size)
{
    (void)size;
    free(block);
}

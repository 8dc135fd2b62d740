/* For a daemon thread of Python's. Its stacks vary, so that the thread's frames are read again and again. */
#include <stdlib.h>
#include <unistd.h>

static void descend(unsigned path)
{
    if (path <= 1)
        free(malloc(40));
    else if (path % 2)
        descend(path / 2); // NOLINT(bugprone-branch-clone): two return addresses
    else
        descend(path / 2);
}

void allocate_for_ever(int has_begun);
void allocate_for_ever(int has_begun)
{
    if (write(has_begun, "", 1) != 1)
        abort();
    for (unsigned path = 0;; path++) {
        descend(path % 4096);
        if (path % 64 == 0)
            usleep(100);
    }
}

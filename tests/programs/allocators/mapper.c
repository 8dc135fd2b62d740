#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096 };

static char *map(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(void)
{
    char *pages = map(10 * PAGE - 1);
    if (map(0) != MAP_FAILED || munmap(pages + 1, PAGE) == 0 ||
        mremap(pages + 1, PAGE, PAGE, 0) != MAP_FAILED)
        return 1;
    munmap(pages + PAGE, 2 * PAGE);
    mremap(pages + 5 * PAGE, 5 * PAGE, 20 * PAGE, MREMAP_MAYMOVE);
    memset(malloc(32 << 20), 1, 32 << 20);
    usleep(50000);
    return 0;
}

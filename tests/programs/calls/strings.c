/* strings [sandbox]: passes good and bad pointers to take(number, text), which returns the text. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "calls/forbid.h"

const char *take(int number, const char *text)
{
    return number ? text : NULL;
}

int main(int count, char **arguments)
{
    (void)arguments;
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE))
        return 1;
    if (count > 1)
        forbid(SYS_process_vm_readv);
    memset(pages, 'x', page);
    take(1, "plain");
    take(2, "");
    take(3, "\033[2J\"</script>\n\xff");
    take(4, pages);
    take(5, pages + page - 3);
    take(6, pages + page);
    take(7, NULL);
    puts("done");
    return 0;
}

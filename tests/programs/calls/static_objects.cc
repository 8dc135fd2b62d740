/* Built with -O2, the function that constructs `settings` ends in a jump to __cxa_atexit. The two other
 * functions that the C library calls end in tail calls that take time. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int owner;

static struct Settings {
    Settings()
    {
        owner = getpid();
    }
    ~Settings()
    {
        owner = 0;
    }
} settings;

__attribute__((constructor(1000))) static void awaits_start()
{
    usleep(1);
}

static int compare(const void *left, const void *right)
{
    return strcmp(static_cast<const char *>(left), static_cast<const char *>(right));
}

int main()
{
    char words[][2] = {"c", "b", "a"};
    qsort(words, 3, sizeof *words, compare);
    return 0;
}

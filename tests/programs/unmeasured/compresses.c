/* Works for a tenth of a second of CPU time: in zlib with an argument, and in its own code without. */
#include <time.h>
#include <zlib.h>

static unsigned char data[1 << 22];

static void work_here(void)
{
    for (volatile unsigned index = 0; index < sizeof data; index++)
        data[index] = (unsigned char)index;
}

static void work_in_library(void)
{
    data[0] = (unsigned char)adler32(1, data, sizeof data);
}

int main(int count, char **arguments)
{
    (void)arguments;
    work_in_library();
    while (clock() < CLOCKS_PER_SEC / 10)
        count > 1 ? work_in_library() : work_here();
}

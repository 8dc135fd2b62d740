/* Works for a tenth of a second of CPU time: in zlib with an argument, and in its own code without.
 * Each way reads the clock itself, as that is where a busy machine makes it wait. */
#include <time.h>
#include <zlib.h>

static unsigned char data[1 << 22];

static void work_here(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile unsigned index = 0; index < sizeof data; index++)
            data[index] = (unsigned char)index;
}

static void work_in_library(unsigned size, clock_t until)
{
    do
        data[0] = (unsigned char)adler32(1, data, size);
    while (until && clock() < until);
}

int main(int count, char **arguments)
{
    (void)arguments;
    if (count > 1) {
        work_in_library(sizeof data, CLOCKS_PER_SEC / 10);
    } else {
        work_in_library(1, 0);
        work_here();
    }
}

#include <stdlib.h>

void free_sized(void *block, size_t size);

int main(void)
{
    for (int i = 0; i < 1000; i++)
        free_sized(malloc(77), 77);
    return 0;
}

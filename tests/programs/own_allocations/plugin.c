#include <stdlib.h>

void *plugin_make(int size);

void *plugin_make(int size)
{
    return size % 2 ? malloc(size) : calloc(1, size);
}

/* Built twice, with the same code at the same addresses but frames of different sizes. */
#include <stdlib.h>

#ifndef FRAME_SIZE
#define FRAME_SIZE 200
#endif

void *allocate(size_t size)
{
    volatile char frame[FRAME_SIZE];
    frame[0] = 0;
    void *block = malloc(size);
    return frame[0] ? NULL : block;
}

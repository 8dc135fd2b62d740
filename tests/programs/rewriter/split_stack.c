/* Recursion through many segments of a split stack, with calls into the C library on the way. */
#include <stdio.h>

static __attribute__((noinline)) int digits(int number)
{
    char text[16];
    return snprintf(text, sizeof text, "%d", number);
}

static __attribute__((noinline)) int descend(int depth)
{
    volatile char frame[500];
    frame[0] = (char)(depth % 5000 ? 0 : digits(depth));
    return depth ? descend(depth - 1) + frame[0] : 0;
}

int main(void)
{
    printf("%d\n", descend(20000));
    return 0;
}

/* Bound by library calls: usage `library_storm N`. Calls strlen and strchr N times each, and nothing else. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    const char *volatile text = "a short text";
    size_t sum = 0;
    for (long left = argc > 1 ? atol(argv[1]) : 2500000; left > 0; left--)
        sum += strlen(text) + (strchr(text, 'x') != NULL);
    printf("%zu\n", sum);
    return 0;
}

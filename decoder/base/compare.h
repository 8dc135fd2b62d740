/* Orders for sorting. */
#ifndef DECODER_BASE_COMPARE_H
#define DECODER_BASE_COMPARE_H

#include <string.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For an array of strings. */
static inline int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

#endif

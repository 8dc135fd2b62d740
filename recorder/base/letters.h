/* Bytes as text that any environment carries: each half of a byte is a letter from 'a'. */
#ifndef RECORDER_BASE_LETTERS_H
#define RECORDER_BASE_LETTERS_H

#include <stdint.h>
#include <string.h>

/* Ends the text with a 0, and returns its address. */
static inline char *letters_encode(char *text, const void *data, size_t size)
{
    for (const uint8_t *byte = data; size > 0; size--, byte++) {
        *text++ = (char)('a' + (*byte >> 4));
        *text++ = (char)('a' + (*byte & 15));
    }
    *text = 0;
    return text;
}

/* The number of whole bytes that the text starts with. */
static inline size_t letters_size(const char *text)
{
    return strspn(text, "abcdefghijklmnop") / 2;
}

static inline void letters_decode(void *data, const char *text, size_t size)
{
    for (uint8_t *byte = data; size > 0; size--, text += 2)
        *byte++ = (uint8_t)((text[0] - 'a') << 4 | (text[1] - 'a'));
}

#endif

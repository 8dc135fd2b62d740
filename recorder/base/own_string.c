/* A byte at a time: our strings are short, and a wider load could run past the end of the target's. */
#include <stdbool.h>
#include <stdint.h>

#include "recorder/base/own.h"

size_t OWN(strlen)(const char *text)
{
    size_t size = 0;
    while (text[size])
        size++;
    return size;
}

size_t OWN(strnlen)(const char *text, size_t limit)
{
    size_t size = 0;
    while (size < limit && text[size])
        size++;
    return size;
}

int OWN(strcmp)(const char *left, const char *right)
{
    for (; *left && *left == *right; left++)
        right++;
    return (uint8_t)*left - (uint8_t)*right;
}

int OWN(strncmp)(const char *left, const char *right, size_t limit)
{
    for (size_t i = 0; i < limit; i++)
        if (left[i] != right[i] || !left[i])
            return (uint8_t)left[i] - (uint8_t)right[i];
    return 0;
}

char *OWN(stpcpy)(char *restrict to, const char *restrict from)
{
    while ((*to = *from++))
        to++;
    return to;
}

char *OWN(strcpy)(char *restrict to, const char *restrict from)
{
    OWN(stpcpy)(to, from);
    return to;
}

char *OWN(strchr)(const char *text, int letter)
{
    while (*text && *text != (char)letter)
        text++;
    return *text == (char)letter ? (char *)text : NULL;
}

char *OWN(strrchr)(const char *text, int letter)
{
    return OWN(memrchr)(text, letter, OWN(strlen)(text) + 1);
}

char *OWN(strstr)(const char *text, const char *wanted)
{
    return OWN(memmem)(text, OWN(strlen)(text), wanted, OWN(strlen)(wanted));
}

static size_t span(const char *text, const char *letters, bool are_wanted)
{
    size_t size = 0;
    while (text[size] && (OWN(strchr)(letters, text[size]) != NULL) == are_wanted)
        size++;
    return size;
}

size_t OWN(strspn)(const char *text, const char *letters)
{
    return span(text, letters, true);
}

size_t OWN(strcspn)(const char *text, const char *letters)
{
    return span(text, letters, false);
}

char *OWN(strpbrk)(const char *text, const char *letters)
{
    text += span(text, letters, false);
    return *text ? (char *)text : NULL;
}

/* GNU's, which changes nothing. */
char *OWN(basename)(const char *path)
{
    char *slash = OWN(strrchr)(path, '/');
    return slash ? slash + 1 : (char *)path;
}

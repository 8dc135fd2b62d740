/* What people type, read the same way by the library and the command. Allocates nothing. */
#ifndef RECORDER_BASE_TYPED_TEXT_H
#define RECORDER_BASE_TYPED_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Not tolower: that follows the target's locale, and is not ready before the C library has started. */
static inline char typed_lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? (char)(letter - 'A' + 'a') : letter;
}

const char *typed_skip_blanks(const char *text);

/* Reads digits with an optional fraction. Returns what follows, or NULL if there is no digit. */
const char *typed_decimal(const char *text, long double *value);

/* "4096", "512K", "64m", "64MB", "1.5 GiB". Every unit is a power of 1024. */
bool typed_size(const char *text, uint64_t *size);

enum { TYPED_WORD_MAX = 40 };

/* Edits between two words, ignoring case; swapped neighbours are one edit. */
size_t typed_distance(const char *typed, size_t typed_size, const char *known);

#endif

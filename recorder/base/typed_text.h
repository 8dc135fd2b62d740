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

/* "20us", "1.5s", "1h30m". */
bool typed_duration(const char *text, uint64_t *nanoseconds);

struct typed_glob {
    const char *text; /* in the list, so with no 0 after it */
    size_t size;
    bool leaves_out; /* it had a '!' before it */
};

/* Takes the next from a list such as "parse_*, !parse_int, add(int, int)". False at its end. */
bool typed_next_glob(const char **list, struct typed_glob *glob);

enum { TYPED_WORD_MAX = 40 };

/* Edits between two words, ignoring case; swapped neighbours are one edit. */
size_t typed_distance(const char *typed, size_t typed_size, const char *known);

#endif

/* An error is a value with a message: one line that says where, what, and what to do. */
#ifndef DECODER_BASE_ERROR_H
#define DECODER_BASE_ERROR_H

#include <stdbool.h>

struct error {
    char message[1024];
};

/* Returns false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Puts "<context>: " before the message. Returns false. */
bool error_prefix(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif

/* Definitions: records that events refer to. Any thread or signal handler may write them at any time, with no
 * lock that a longjmp or a fork could leave held. Write one before publishing its number. They go to a pool
 * of buffers, so a reader meets them in no particular order. After a failure the image has been stopped. */
#ifndef RECORDER_STORE_DEFINITIONS_H
#define RECORDER_STORE_DEFINITIONS_H

#include <string.h>

#include "recorder/store/buffer.h"

/* A buffer with `size` bytes free, and at least BUFFER_RESERVE, for buffer_commit.
 * NULL on failure. Give it back with buffer_leave. */
struct buffer *definitions_enter(size_t size);

bool definitions_write(const void *records, size_t size);

/* An extended record whose payload is `head` and then `tail`. Either may be empty. */
bool definitions_write_extended(unsigned kind, const void *head, size_t head_size, const void *tail,
                                size_t tail_size);

enum { DEFINITIONS_MAX_NUMBERS = 12 };

/* An extended record of up to that many numbers and then, unless `text` is NULL, a string. */
bool definitions_write_fields(unsigned kind, const uint64_t *numbers, size_t count, const void *text,
                              size_t text_size);

/* The same for a text that ends in a 0, and the numbers as arguments. */
#define DEFINITIONS_WRITE_FIELDS(kind, text, ...)                 \
    definitions_write_text(kind, (const uint64_t[]){__VA_ARGS__}, \
                           sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), text)

static inline bool definitions_write_text(unsigned kind, const uint64_t *numbers, size_t count,
                                          const char *text)
{
    return definitions_write_fields(kind, numbers, count, text, text ? strlen(text) : 0);
}

/* In a forked child. */
void definitions_forget_all(void);

#endif

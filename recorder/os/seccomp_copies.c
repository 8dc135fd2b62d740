#include "recorder/os/seccomp_copies.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "recorder/base/letters.h"
#include "recorder/os/memory.h"

#define FORBIDDEN_TEXT "-"

enum {
    /* Memory that needs no system call: a new image must know its filters before it makes the first. */
    RESERVE_SIZE = 48 << 10,
    DIGITS_PER_INSTRUCTION = 2 * sizeof(struct sock_filter)
};

static struct seccomp_filter *make_filter(size_t length)
{
    static uint64_t reserve[RESERVE_SIZE / sizeof(uint64_t)];
    static _Atomic size_t used;
    size_t size = sizeof(struct seccomp_filter) + length * sizeof(struct sock_filter);
    size_t start = atomic_fetch_add(&used, size);
    if (start + size <= sizeof reserve)
        return (struct seccomp_filter *)&reserve[start / sizeof reserve[0]];
    return memory_allocate(size);
}

struct seccomp_filter *seccomp_add(const struct sock_filter *program, size_t length)
{
    struct seccomp_filter *filter = make_filter(length);
    if (!filter) {
        seccomp_forbid_everything();
        return NULL;
    }
    memcpy(filter->program, program, length * sizeof *program);
    seccomp_publish(filter, length);
    return filter;
}

size_t seccomp_encoded_size(void)
{
    size_t size = sizeof FORBIDDEN_TEXT;
    for (const struct seccomp_filter *filter = seccomp_filters(); filter; filter = filter->next)
        size += filter->length * DIGITS_PER_INSTRUCTION + 1;
    return size <= RESERVE_SIZE ? size : sizeof FORBIDDEN_TEXT;
}

/* A comma ends each program. */
char *seccomp_encode(char *text, size_t size)
{
    char *next = text;
    for (const struct seccomp_filter *filter = seccomp_filters(); filter; filter = filter->next) {
        size_t length = filter->length;
        if ((size_t)(next - text) + length * DIGITS_PER_INSTRUCTION + 2 > size)
            return stpcpy(text, FORBIDDEN_TEXT);
        next = letters_encode(next, filter->program, length * sizeof(struct sock_filter));
        *next++ = ',';
    }
    *next = 0;
    return seccomp_forbids_everything() ? stpcpy(text, FORBIDDEN_TEXT) : next;
}

void seccomp_decode(const char *text)
{
    while (*text) {
        size_t length = letters_size(text) / sizeof(struct sock_filter),
               digits = length * DIGITS_PER_INSTRUCTION;
        struct seccomp_filter *filter = NULL;
        if (text[digits] != ',' || !(filter = make_filter(length))) {
            seccomp_forbid_everything();
            return;
        }
        letters_decode(filter->program, text, digits / 2);
        seccomp_publish(filter, length);
        text += digits + 1;
    }
}

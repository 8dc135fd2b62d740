/* Tells from a program's first bytes whether its loader can take libtrace.so. Allocates nothing. */
#ifndef RECORDER_BASE_PRELOADABLE_H
#define RECORDER_BASE_PRELOADABLE_H

#include <stddef.h>

enum program_kind {
    PROGRAM_ORDINARY, /* also what is no ELF file, and where it cannot be told */
    PROGRAM_STATIC,   /* ignores LD_PRELOAD, and passes it on to its children */
    PROGRAM_FOREIGN,  /* for another processor, 32-bit or built for musl: its loader would complain */
};

/* `start` is aligned to 8, and holds `size` bytes from the start of the file that is called `name`. Linkers
 * put the loader's name right after the headers, so 1 KiB is usually enough. */
enum program_kind preloadable_kind(const char *name, const void *start, size_t size);

#endif

/* Maps a shared library without the loader: no lock is taken, none of its symbols can reach the target, its
 * dependencies are not loaded, and it can call only the functions that it is given. Its constructors do not
 * run, and it must not use thread-local storage. */
#ifndef RECORDER_CAPTURE_PRIVATE_LIBRARY_H
#define RECORDER_CAPTURE_PRIVATE_LIBRARY_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct private_library {
    uint8_t *base;
    const Elf64_Sym *symbols;
    const char *names;
};

/* The address for an undefined symbol. */
typedef void *import_finder(const char *name, bool is_weak);

bool private_library_open(struct private_library *library, const char *path, import_finder *find_import);

/* NULL if the library does not define it. */
void *private_library_find(const struct private_library *library, const char *name);

#endif

/* Links a shared library whose segments are part of libtrace.so's own code, for a dependency that
 * distributions have no static archive of. No file is opened and no memory becomes executable, none of its
 * symbols can reach the target, and it costs nothing before it is linked. Its constructors do not run. */
#ifndef PRELOAD_REWRITE_INSTRUCTIONS_EMBEDDED_LIBRARY_H
#define PRELOAD_REWRITE_INSTRUCTIONS_EMBEDDED_LIBRARY_H

#include <link.h>
#include <stddef.h>
#include <stdint.h>

struct embedded_import {
    const char *name;
    void *address;
};

struct embedded_library {
    uint8_t *image; /* starts a page, with the ELF header */
    const struct embedded_import *imports;
    size_t import_count;

    struct link_map map; /* once it is linked: for lookup_address, and in no list of the loader's */
    const char *culprit; /* after a failure: the symbol at fault, or "" */
};

/* Call it once. Returns NULL, or why the library cannot be used, in words that `culprit` completes. An import
 * that is not in `imports` is such a reason, unless it is weak. */
const char *embedded_library_link(struct embedded_library *library);

#endif

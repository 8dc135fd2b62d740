/* Finds the runtime of a sanitizer. gcc loads it as a library, and clang links it into the executable. Its
 * code is never rewritten: it runs on threads of its own making that share another's thread-locals, as when
 * it looks for leaks, and before those of a new thread are ready. */
#ifndef PRELOAD_SANITIZER_RUNTIME_H
#define PRELOAD_SANITIZER_RUNTIME_H

#include "recorder/modules/module_symbols.h"

enum sanitizer_allocator {
    SANITIZER_NO_ALLOCATOR, /* no runtime, or UBSan's alone */
    SANITIZER_ADDRESS,
    SANITIZER_THREAD,
    SANITIZER_OTHER,  /* for leaks or memory */
    SANITIZER_UNKNOWN /* cannot be asked to report, and is left alone */
};

struct sanitizer_runtime {
    struct code_range code; /* empty if the module holds none */
    enum sanitizer_allocator allocator;
    uintptr_t install_hooks; /* __sanitizer_install_malloc_and_free_hooks */
};

/* Call it from an observer's module_loaded. */
struct sanitizer_runtime sanitizer_runtime_in(const struct loaded_module *module);

/* For a library only, and at any time. */
enum sanitizer_allocator sanitizer_allocator_of_library(const struct link_map *library);

#endif

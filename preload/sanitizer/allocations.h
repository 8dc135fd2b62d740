/* The heap of a sanitized program. A sanitizer notes who called its allocator, for its reports, for
 * suppressions, and to tell the loader's blocks from leaks. A hook in between would take that caller's place.
 * So the program calls the allocator directly, which reports to us through the callbacks of
 * <sanitizer/allocator_interface.h>. Only functions that leave those out are hooked as usual. */
#ifndef PRELOAD_SANITIZER_ALLOCATIONS_H
#define PRELOAD_SANITIZER_ALLOCATIONS_H

#include "preload/sanitizer/runtime.h"

/* Asks a runtime that has an allocator to report to us. */
void sanitizer_allocations_follow(struct sanitizer_runtime runtime);

/* Whether a function of the C or C++ library, as this allocator has it, makes the callbacks. */
bool sanitizer_allocations_include(enum sanitizer_allocator allocator, const char *function);

/* The same, of the definition that follows this library's. Works at any time. */
bool sanitizer_allocations_include_next(const char *function);

#endif

/* libiberty's demanglers for C++ and Rust, without the target's allocator. */
#ifndef RECORDER_CALLS_DEMANGLER_H
#define RECORDER_CALLS_DEMANGLER_H

#include <stddef.h>

/* They recurse, and keep their tables on the stack. */
enum { DEMANGLER_STACK_SIZE = 4 << 20 };

/* The function that a symbol stands for, as reports name it, cut to `size` bytes with its 0. */
void demangler_run(const char *symbol, char *function, size_t size);

#endif

/* What is known by name about the C, C++ and Rust runtimes, and about the system's folders. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_RUNTIME_H
#define DECODER_ANALYSIS_HEAP_HEAP_RUNTIME_H

#include "decoder/symbols/symbols.h"

/* Each path may be NULL. */
bool runtime_is_loader(const char *module);
bool runtime_is_module(const char *module); /* the loader, libc, libstdc++ and their kin */
bool runtime_is_system_module(const char *module);
bool runtime_is_system_library(const char *module);

/* Code of a standard library or an allocator, also where it was compiled into the program. */
bool runtime_is_standard(struct symbols *symbols, const struct frame *frame);

enum { RUNTIME_ONCE = 1 << 16, RUNTIME_LOADER_BLOCKS = 1024 };

/* How many blocks of one stack in one process a standard function keeps until exit by design, as stdout does
 * its buffer. 0 for other functions. */
unsigned runtime_allowance(const char *function);

/* What it allocates itself is its caller's to free, though the functions that it calls keep blocks. */
bool runtime_makes_handle(const char *function);

#endif

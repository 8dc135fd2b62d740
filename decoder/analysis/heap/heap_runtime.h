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

/* A standard function whose blocks stay until exit by design, such as the buffer of stdout. */
bool runtime_keeps_blocks(const char *function);

#endif

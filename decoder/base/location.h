/* A point in native or script code, before any debug information is read. */
#ifndef DECODER_BASE_LOCATION_H
#define DECODER_BASE_LOCATION_H

#include <stdbool.h>
#include <stdint.h>

enum { BUILD_ID_MAX_SIZE = 64 };

/* One build of an executable or library, shared by every process that loaded it. */
struct module {
    const char *path;
    uint8_t build_id[BUILD_ID_MAX_SIZE];
    uint8_t build_id_size;
    uint64_t content_hash; /* stands in where there is no build id; 0 if unknown */
};

enum location_kind {
    LOCATION_INTERNAL, /* a runtime's own work */
    LOCATION_NATIVE,
    LOCATION_SCRIPT,
    LOCATION_TRACE, /* compiled by a tracing JIT; file and line are where it starts */
};

/* Strings that are unknown are NULL, and numbers 0. */
struct location {
    enum location_kind kind;
    const struct module *module;
    uint64_t address; /* as the module's ELF file numbers it; absolute where there is no module */
    bool is_return;   /* a return address: the code meant is at address - 1 */
    /* A function as another module calls it. `function` is the name that was called, and `module` has it. */
    bool is_library_call;
    const char *function;
    const char *file;
    uint32_t line, column;
    uint32_t function_line; /* where a script's function is defined */
    uint32_t trace;
};

/* The same for the same point in every process, run and machine. */
uint64_t location_id(const struct location *location);

bool location_equal(const struct location *a, const struct location *b);

#endif

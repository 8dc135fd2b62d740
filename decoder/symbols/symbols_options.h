/* Where to look for a recording's binaries, debug files and sources. */
#ifndef DECODER_SYMBOLS_SYMBOLS_OPTIONS_H
#define DECODER_SYMBOLS_SYMBOLS_OPTIONS_H

#include <stdint.h>

/* The lists end with NULL, and may be NULL. They are copied. */
struct symbols_options {
    const char *const *symbol_paths; /* --symbols: directories, binaries or debug files */
    const char *sysroot;
    const char *const *pack_directories; /* the recording's run directories */
    uint64_t start_wall_ns;              /* of the recording; 0 if unknown */
};

#endif

/* A source position, as a JIT compiler describes it. */
#ifndef DECODER_READ_SCRIPTS_JIT_POSITION_H
#define DECODER_READ_SCRIPTS_JIT_POSITION_H

#include <stdint.h>

struct jit_position {
    uint64_t offset; /* within its code; it holds from here up to the next */
    const char *file;
    uint32_t line, discriminator;
};

#endif

/* The little of a function's type that tells an allocator's wrapper from its callers. */
#ifndef DECODER_SYMBOLS_SIGNATURE_H
#define DECODER_SYMBOLS_SIGNATURE_H

#include <elfutils/libdw.h>

#include "decoder/symbols/frame.h"

struct signature {
    enum frame_result result;
    uint8_t parameters; /* enum frame_parameter */
};

struct signature signature_read(Dwarf_Die *function);

#endif

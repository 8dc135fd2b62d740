/* The registers that hold a call's values. Only rewritten code records them, so there are no stubs here. */
#ifndef RECORDER_CALLS_AARCH64_VALUE_STUBS_H
#define RECORDER_CALLS_AARCH64_VALUE_STUBS_H

#include <elf.h>

/* Bits by DWARF number: x0 to x7. */
enum {
    VALUE_MACHINE = EM_AARCH64,
    VALUE_INTEGER_ARGUMENTS = 0xff,
    VALUE_VECTOR_ARGUMENTS = 0,
    VALUE_INTEGER_RESULTS = 0x3,
    VALUE_VECTOR_RESULTS = 0,
    VALUE_REGISTER_COUNT = 32,
    VALUE_ENTRY_FRAME_WORDS = 0,
};

#endif

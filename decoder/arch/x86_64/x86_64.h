/* The instructions and relocations of x86-64 files. */
#ifndef DECODER_ARCH_X86_64_X86_64_H
#define DECODER_ARCH_X86_64_X86_64_H

#include "decoder/base/processor.h"

extern const struct processor x86_64_processor;

#endif

/* The instructions and relocations of aarch64 files. */
#ifndef DECODER_ARCH_AARCH64_AARCH64_H
#define DECODER_ARCH_AARCH64_AARCH64_H

#include "decoder/base/processor.h"

extern const struct processor aarch64_processor;

#endif

/* libtrace's own recordings as a source. */
#ifndef DECODER_READ_NATIVE_NATIVE_SOURCE_H
#define DECODER_READ_NATIVE_NATIVE_SOURCE_H

#include "decoder/read/source.h"

extern const struct source_format native_format;

#endif

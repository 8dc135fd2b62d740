/* Reads recorder/format/libcall_records.h. */
#ifndef DECODER_READ_LIBCALLS_LIBCALL_DECODE_H
#define DECODER_READ_LIBCALLS_LIBCALL_DECODE_H

#include "decoder/read/store/family.h"

extern const struct family libcalls_family;

#endif

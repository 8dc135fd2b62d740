/* Reads recorder/format/call_records.h. */
#ifndef DECODER_READ_CALLS_CALL_DECODE_H
#define DECODER_READ_CALLS_CALL_DECODE_H

#include "decoder/read/store/family.h"

extern const struct family calls_family;

#endif

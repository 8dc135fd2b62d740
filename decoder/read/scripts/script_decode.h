/* Reads recorder/format/script_records.h. */
#ifndef DECODER_READ_SCRIPTS_SCRIPT_DECODE_H
#define DECODER_READ_SCRIPTS_SCRIPT_DECODE_H

#include "decoder/read/store/family.h"

extern const struct family scripts_family;

#endif

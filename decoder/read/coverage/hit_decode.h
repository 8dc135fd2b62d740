/* The family of recorder/format/hit_records.h. */
#ifndef DECODER_READ_COVERAGE_HIT_DECODE_H
#define DECODER_READ_COVERAGE_HIT_DECODE_H

#include "decoder/read/store/family.h"

extern const struct family hits_family;

#endif

/* Reads recorder/format/coverage_records.h. */
#ifndef DECODER_READ_COVERAGE_COVERAGE_DECODE_H
#define DECODER_READ_COVERAGE_COVERAGE_DECODE_H

#include "decoder/read/store/family.h"

extern const struct family coverage_family;

#endif

/* Reads recorder/format/heap_records.h: the heap records of one event block, as events. */
#ifndef DECODER_READ_HEAP_HEAP_DECODE_H
#define DECODER_READ_HEAP_HEAP_DECODE_H

#include "decoder/read/store/family.h"

extern const struct family heap_family;
extern const struct family mappings_family;

#endif

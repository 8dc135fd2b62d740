/* Bytes that belong to something else. */
#ifndef DECODER_BASE_SPAN_H
#define DECODER_BASE_SPAN_H

#include <stddef.h>
#include <stdint.h>

struct span {
    uint8_t *bytes;
    size_t size;
};

#endif

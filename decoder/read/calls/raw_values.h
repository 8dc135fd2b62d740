/* The payload of an EVENT_VALUES: see recorder/format/value_records.h. */
#ifndef DECODER_READ_CALLS_RAW_VALUES_H
#define DECODER_READ_CALLS_RAW_VALUES_H

#include "recorder/format/value_records.h"

struct raw_string {
    uint64_t address;
    const uint8_t *bytes; /* in the payload */
    size_t size;          /* without the 0 */
    bool is_cut;
};

struct raw_values {
    uint64_t machine;
    uint64_t known; /* a bit for each of `registers` */
    uint64_t registers[VALUES_MAX_REGISTERS];
    uint64_t stack[VALUES_MAX_STACK_WORDS];
    struct raw_string strings[VALUES_MAX_STRINGS];
    size_t stack_count, string_count;
};

bool raw_values_read(struct raw_values *values, const uint8_t *payload, size_t size);

/* NULL if nothing was read at that address. */
const struct raw_string *raw_values_string(const struct raw_values *values, uint64_t address);

#endif

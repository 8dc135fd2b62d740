/* One argument or result: the bytes that were recorded of it, read by its type. */
#ifndef DECODER_ANALYSIS_CALLS_TYPED_VALUE_H
#define DECODER_ANALYSIS_CALLS_TYPED_VALUE_H

#include "decoder/base/json.h"
#include "decoder/base/prototype.h"
#include "decoder/read/calls/raw_values.h"

enum { TYPED_VALUE_MAX_SIZE = VALUES_MAX_STACK_WORDS * sizeof(uint64_t) };

/* Points to what it was made from. */
struct typed_value {
    const struct value_type *type;
    const struct raw_values *raw;
    uint8_t bytes[TYPED_VALUE_MAX_SIZE];
    bool is_known[TYPED_VALUE_MAX_SIZE];
};

struct typed_value typed_value_of(const struct parameter *parameter, const struct raw_values *raw);
bool typed_value_is_known(const struct typed_value *value); /* in any part */

/* What is not known is `?` in the first, and null in the second. */
void typed_value_append(const struct typed_value *value, GString *text);
void typed_value_json(const struct typed_value *value, struct json *json, const char *key);

/* Quoted and printable, and followed by "..." if it was cut. */
void typed_value_append_string(const struct raw_string *string, GString *text);
void typed_value_json_string(const struct raw_string *string, struct json *json, const char *key);

#endif

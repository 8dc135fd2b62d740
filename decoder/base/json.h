/* A streaming JSON writer. Its output is valid whatever bytes a string holds, and safe inside <script>.
 * `key` is NULL for the top value and for an element of an array. */
#ifndef DECODER_BASE_JSON_H
#define DECODER_BASE_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
    FILE *out;
    bool needs_comma;
    unsigned depth;
};

static inline struct json json_to(FILE *out)
{
    return (struct json){.out = out};
}

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json); /* the outermost one also ends the line */
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

void json_string(struct json *json, const char *key, const char *value); /* NULL gives null */
void json_bytes(struct json *json, const char *key, const void *bytes, size_t size);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_unsigned_or_null(struct json *json, const char *key, uint64_t value); /* 0 gives null */
void json_signed(struct json *json, const char *key, int64_t value);
void json_double(struct json *json, const char *key, double value);
void json_number(struct json *json, const char *key, const char *digits); /* valid as they are */
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

#endif

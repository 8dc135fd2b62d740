#include "decoder/base/json.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "decoder/base/text.h"

static bool is_plain(char byte)
{
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\' && byte != '<';
}

/* Writes one character that is not plain ASCII, and returns how many bytes it had. */
static size_t write_special(FILE *out, const char *next, size_t left)
{
    gunichar character = *next ? g_utf8_get_char_validated(next, (gssize)left) : 0;
    if (!g_unichar_validate(character)) {
        fputs_unlocked("\\ufffd", out);
        return 1;
    }
    size_t size = (size_t)(g_utf8_next_char(next) - next);
    if (character == '"' || character == '\\')
        fprintf(out, "\\%c", (char)character);
    else if (character < 0xa0 || text_drives_terminal(character))
        fprintf(out, "\\u%04x", character);
    else
        fwrite_unlocked(next, 1, size, out);
    return size;
}

static void write_string(FILE *out, const char *next, size_t size)
{
    putc_unlocked('"', out);
    while (size > 0) {
        size_t run = 0;
        while (run < size && is_plain(next[run]))
            run++;
        if (run > 0)
            fwrite_unlocked(next, 1, run, out);
        else
            run = write_special(out, next, size);
        next += run;
        size -= run;
    }
    putc_unlocked('"', out);
}

static void begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        putc_unlocked(',', json->out);
    json->needs_comma = true;
    if (key) {
        write_string(json->out, key, strlen(key));
        putc_unlocked(':', json->out);
    }
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->needs_comma = false;
    json->depth++;
}

static void close_bracket(struct json *json, char bracket)
{
    putc_unlocked(bracket, json->out);
    json->needs_comma = --json->depth > 0;
    if (json->depth == 0)
        putc_unlocked('\n', json->out);
}

void json_begin_object(struct json *json, const char *key)
{
    open_bracket(json, key, '{');
}

void json_end_object(struct json *json)
{
    close_bracket(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    open_bracket(json, key, '[');
}

void json_end_array(struct json *json)
{
    close_bracket(json, ']');
}

void json_null(struct json *json, const char *key)
{
    begin_value(json, key);
    fputs_unlocked("null", json->out);
}

void json_bytes(struct json *json, const char *key, const void *bytes, size_t size)
{
    begin_value(json, key);
    write_string(json->out, bytes, size);
}

void json_string(struct json *json, const char *key, const char *value)
{
    if (value)
        json_bytes(json, key, value, strlen(value));
    else
        json_null(json, key);
}

/* Not fprintf: numbers are most of a large export. */
static void write_digits(FILE *out, uint64_t value)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    fwrite_unlocked(digits + first, 1, sizeof digits - first, out);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    write_digits(json->out, value);
}

void json_unsigned_or_null(struct json *json, const char *key, uint64_t value)
{
    if (value)
        json_unsigned(json, key, value);
    else
        json_null(json, key);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    if (value < 0)
        putc_unlocked('-', json->out);
    write_digits(json->out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void json_double(struct json *json, const char *key, double value)
{
    if (!isfinite(value)) {
        json_null(json, key);
    } else if (fabs(value) < 0x1p63 && value == trunc(value)) {
        json_signed(json, key, (int64_t)value);
    } else {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        begin_value(json, key);
        fputs_unlocked(g_ascii_formatd(text, sizeof text, "%.15g", value), json->out);
    }
}

void json_number(struct json *json, const char *key, const char *digits)
{
    begin_value(json, key);
    fputs_unlocked(digits, json->out);
}

void json_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    fputs_unlocked(value ? "true" : "false", json->out);
}

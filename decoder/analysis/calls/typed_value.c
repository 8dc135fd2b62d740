#include "decoder/analysis/calls/typed_value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "decoder/base/text.h"

enum { WORD_BITS = 64, WORD_SIZE = 8 };

/* A value, or a member of one. */
struct part {
    const struct value_type *type;
    uint64_t bit_offset;
    unsigned bit_count;
};

enum scalar_form { FORM_UNKNOWN, FORM_SIGNED, FORM_UNSIGNED, FORM_BOOL, FORM_REAL, FORM_WORD, FORM_STRING };

struct scalar {
    enum scalar_form form;
    uint64_t number;
    const char *name; /* FORM_WORD: an enumerator's, or NULL for `text` */
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    const struct raw_string *string;
};

static bool read_byte(const struct value_piece *piece, const struct raw_values *raw, uint64_t offset,
                      uint8_t *byte)
{
    uint64_t word = piece->number, position = piece->number + offset;
    if (piece->kind == PIECE_STACK && position / WORD_SIZE < raw->stack_count) {
        word = raw->stack[position / WORD_SIZE];
        offset = position % WORD_SIZE;
    } else if (piece->kind == PIECE_REGISTER && word < VALUES_MAX_REGISTERS && raw->known >> word & 1) {
        word = raw->registers[word];
    } else if (piece->kind != PIECE_CONSTANT) {
        return false;
    }
    *byte = (uint8_t)(word >> 8 * (offset % WORD_SIZE));
    return offset < WORD_SIZE;
}

struct typed_value typed_value_of(const struct parameter *parameter, const struct raw_values *raw)
{
    struct typed_value value = {.type = &parameter->type, .raw = raw};
    size_t next = 0, size = MIN(parameter->type.size, TYPED_VALUE_MAX_SIZE);
    for (size_t index = 0; index < parameter->storage.count; index++) {
        const struct value_piece *piece = &parameter->storage.pieces[index];
        for (uint64_t offset = 0; offset < piece->size && next < size; offset++, next++)
            value.is_known[next] = read_byte(piece, raw, offset, &value.bytes[next]);
    }
    return value;
}

bool typed_value_is_known(const struct typed_value *value)
{
    return memchr(value->is_known, true, sizeof value->is_known);
}

static bool read_bits(const struct typed_value *value, uint64_t first, unsigned count, uint64_t *bits)
{
    *bits = 0;
    for (unsigned bit = 0; bit < count; bit++) {
        uint64_t byte = (first + bit) / 8;
        if (byte >= TYPED_VALUE_MAX_SIZE || !value->is_known[byte])
            return false;
        *bits |= (uint64_t)(value->bytes[byte] >> (first + bit) % 8 & 1) << bit;
    }
    return true;
}

/* The x87's 80 bits, rounded to a double. */
static double extended_float(uint64_t fraction, uint64_t top)
{
    enum { SIGN = 0x8000, BIAS = 16383 };
    int exponent = (int)(top % SIGN);
    double size = exponent == SIGN - 1 ? (fraction << 1 ? NAN : INFINITY)
                                       : ldexp((double)fraction, exponent - BIAS - (WORD_BITS - 1));
    return top & SIGN ? -size : size;
}

/* With the fewest digits that give the same number again. */
static struct scalar read_float(const struct typed_value *value, struct part part, uint64_t bits)
{
    union {
        uint64_t bits;
        float single;
        double whole;
    } stored = {bits};
    bool is_single = part.type->size == sizeof(float);
    double number = is_single ? stored.single : stored.whole;
    uint64_t top;
    if (part.type->size > sizeof(double)) {
        if (!read_bits(value, part.bit_offset + WORD_BITS, 16, &top))
            return (struct scalar){.form = FORM_UNKNOWN};
        number = extended_float(bits, top);
    }
    struct scalar scalar = {.form = isfinite(number) ? FORM_REAL : FORM_WORD};
    for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        char format[8];
        g_snprintf(format, sizeof format, "%%.%dg", digits);
        double again = g_ascii_strtod(g_ascii_formatd(scalar.text, sizeof scalar.text, format, number), NULL);
        if (is_single ? (float)again == stored.single : again == number)
            break;
    }
    return scalar;
}

static struct scalar read_integer(const struct typed_value *value, struct part part, uint64_t bits,
                                  unsigned count)
{
    bool is_signed = part.type->kind != VALUE_UNSIGNED;
    uint64_t mask = UINT64_MAX >> (WORD_BITS - count), high;
    bool is_negative = is_signed && bits >> (count - 1);
    struct scalar scalar = {.form = is_signed ? FORM_SIGNED : FORM_UNSIGNED,
                            .number = is_negative ? bits | ~mask : bits};
    if (part.type->size > WORD_SIZE && !part.bit_count) {
        if (!read_bits(value, part.bit_offset + WORD_BITS, WORD_BITS, &high))
            return (struct scalar){.form = FORM_UNKNOWN};
        if (high != (is_negative ? UINT64_MAX : 0)) {
            scalar.form = FORM_WORD;
            g_snprintf(scalar.text, sizeof scalar.text, "0x%" PRIx64 "%016" PRIx64, high, bits);
        }
    }
    const GArray *enumerators = part.type->enumerators;
    uint64_t whole_mask = UINT64_MAX >> (WORD_BITS - 8 * MIN(part.type->size, WORD_SIZE));
    for (size_t index = 0; enumerators && index < enumerators->len; index++) {
        const struct enumerator *enumerator = &g_array_index(enumerators, struct enumerator, index);
        if (((enumerator->value ^ scalar.number) & whole_mask) == 0)
            return (struct scalar){.form = FORM_WORD, .name = enumerator->name};
    }
    return scalar;
}

static struct scalar read_scalar(const struct typed_value *value, struct part part)
{
    enum value_kind kind = part.type->kind;
    unsigned count = part.bit_count ? part.bit_count : (unsigned)MIN(8 * part.type->size, WORD_BITS);
    uint64_t bits;
    if (!value_is_scalar(part.type) || !read_bits(value, part.bit_offset, count, &bits))
        return (struct scalar){.form = FORM_UNKNOWN};
    if (kind == VALUE_FLOAT)
        return read_float(value, part, bits);
    if (kind == VALUE_BOOL)
        return (struct scalar){.form = FORM_BOOL, .number = bits & 1};
    if (kind != VALUE_POINTER && kind != VALUE_STRING)
        return read_integer(value, part, bits, count);
    struct scalar scalar = {.string = kind == VALUE_STRING ? raw_values_string(value->raw, bits) : NULL};
    scalar.form = scalar.string ? FORM_STRING : FORM_WORD;
    g_snprintf(scalar.text, sizeof scalar.text, "0x%" PRIx64, bits);
    return scalar;
}

/* A union is left out, as nothing says which member it holds. */
static size_t count_parts(struct part part)
{
    if (part.type->kind == VALUE_STRUCTURE)
        return part.type->members->len;
    if (part.type->kind != VALUE_ARRAY || part.type->size > TYPED_VALUE_MAX_SIZE)
        return 0;
    uint64_t step = g_array_index(part.type->members, struct value_member, 0).type.size;
    return step ? part.type->size / step : 0;
}

static struct part part_at(struct part whole, size_t index, const char **name)
{
    bool is_array = whole.type->kind == VALUE_ARRAY;
    const struct value_member *member =
        &g_array_index(whole.type->members, struct value_member, is_array ? 0 : index);
    uint64_t offset = is_array ? 8 * index * member->type.size : member->bit_offset;
    *name = member->name;
    return (struct part){&member->type, whole.bit_offset + offset, member->bit_count};
}

void typed_value_append_string(const struct raw_string *string, GString *text)
{
    g_autoptr(GString) quoted = g_string_new_len((const char *)string->bytes, (gssize)string->size);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "\"", "\\\"", 0);
    g_string_append_c(text, '"');
    text_append_printable(text, quoted->str, quoted->len);
    g_string_append(text, string->is_cut ? "\"..." : "\"");
}

void typed_value_json_string(const struct raw_string *string, struct json *json, const char *key)
{
    g_autoptr(GString) text = g_string_new_len((const char *)string->bytes, (gssize)string->size);
    json_string(json, key, g_string_append(text, string->is_cut ? "..." : "")->str);
}

static void append_scalar(const struct scalar *scalar, bool is_character, GString *text)
{
    const char *word = scalar->name ? scalar->name : scalar->text;
    if (scalar->form == FORM_SIGNED && is_character && g_ascii_isprint(scalar->number))
        g_string_append_printf(text, "'%c'", (char)scalar->number);
    else if (scalar->form == FORM_SIGNED)
        g_string_append_printf(text, "%" PRId64, (int64_t)scalar->number);
    else if (scalar->form == FORM_UNSIGNED)
        g_string_append_printf(text, "%" PRIu64, scalar->number);
    else if (scalar->form == FORM_BOOL)
        g_string_append(text, scalar->number ? "true" : "false");
    else if (scalar->form == FORM_STRING)
        typed_value_append_string(scalar->string, text);
    else if (scalar->form == FORM_UNKNOWN)
        g_string_append_c(text, '?');
    else
        text_append_printable(text, word, strlen(word));
}

static void append_part(const struct typed_value *value, struct part part, GString *text)
{
    size_t count = count_parts(part);
    if (count == 0 && part.type->kind != VALUE_STRUCTURE) {
        const struct scalar scalar = read_scalar(value, part);
        append_scalar(&scalar, part.type->kind == VALUE_CHARACTER, text);
        return;
    }
    g_string_append_c(text, '{');
    for (size_t index = 0; index < count; index++) {
        const char *name;
        struct part member = part_at(part, index, &name);
        g_string_append(text, index ? ", " : "");
        if (name) {
            text_append_printable(text, name, strlen(name));
            g_string_append_c(text, '=');
        }
        append_part(value, member, text);
    }
    g_string_append_c(text, '}');
}

void typed_value_append(const struct typed_value *value, GString *text)
{
    if (typed_value_is_known(value))
        append_part(value, (struct part){.type = value->type}, text);
    else
        g_string_append_c(text, '?');
}

static void json_scalar(const struct scalar *scalar, struct json *json, const char *key)
{
    if (scalar->form == FORM_SIGNED)
        json_signed(json, key, (int64_t)scalar->number);
    else if (scalar->form == FORM_UNSIGNED)
        json_unsigned(json, key, scalar->number);
    else if (scalar->form == FORM_BOOL)
        json_bool(json, key, scalar->number);
    else if (scalar->form == FORM_REAL)
        json_number(json, key, scalar->text);
    else if (scalar->form == FORM_STRING)
        typed_value_json_string(scalar->string, json, key);
    else if (scalar->form == FORM_WORD)
        json_string(json, key, scalar->name ? scalar->name : scalar->text);
    else
        json_null(json, key);
}

static void json_part(const struct typed_value *value, struct part part, struct json *json, const char *key);

/* Those of a base class or an anonymous structure count as the structure's own. */
static void json_members(const struct typed_value *value, struct part part, struct json *json)
{
    for (size_t index = 0; index < count_parts(part); index++) {
        const char *name;
        struct part member = part_at(part, index, &name);
        if (name || part.type->kind == VALUE_ARRAY)
            json_part(value, member, json, name);
        else if (member.type->kind == VALUE_STRUCTURE)
            json_members(value, member, json);
    }
}

static void json_part(const struct typed_value *value, struct part part, struct json *json, const char *key)
{
    if (part.type->kind == VALUE_STRUCTURE) {
        json_begin_object(json, key);
        json_members(value, part, json);
        json_end_object(json);
    } else if (count_parts(part) > 0) {
        json_begin_array(json, key);
        json_members(value, part, json);
        json_end_array(json);
    } else {
        const struct scalar scalar = read_scalar(value, part);
        json_scalar(&scalar, json, key);
    }
}

void typed_value_json(const struct typed_value *value, struct json *json, const char *key)
{
    if (typed_value_is_known(value))
        json_part(value, (struct part){.type = value->type}, json, key);
    else
        json_null(json, key);
}

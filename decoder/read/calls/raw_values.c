#include "decoder/read/calls/raw_values.h"

#include "decoder/base/cursor.h"

static bool read_registers(struct cursor *cursor, struct raw_values *values)
{
    if (!cursor_read_varint(cursor, &values->known))
        return false;
    for (uint64_t left = values->known; left; left &= left - 1)
        if (!cursor_read_varint(cursor, &values->registers[__builtin_ctzll(left)]))
            return false;
    return true;
}

/* What a later version stores beyond our limits is left out, here and below. */
static bool read_stack(struct cursor *cursor, struct raw_values *values)
{
    uint64_t count;
    if (!cursor_read_varint(cursor, &count))
        return false;
    for (uint64_t word; count > 0 && cursor_read_varint(cursor, &word); count--)
        if (values->stack_count < VALUES_MAX_STACK_WORDS)
            values->stack[values->stack_count++] = word;
    return count == 0;
}

static bool read_strings(struct cursor *cursor, struct raw_values *values)
{
    uint64_t count, address;
    if (!cursor_read_varint(cursor, &count))
        return false;
    for (; count > 0 && values->string_count < VALUES_MAX_STRINGS; count--) {
        struct cursor text;
        if (!cursor_read_varint(cursor, &address) || !cursor_read_counted(cursor, &text))
            return false;
        size_t size = strnlen((const char *)text.next, cursor_left(&text));
        values->strings[values->string_count++] =
            (struct raw_string){address, text.next, size, size == cursor_left(&text)};
    }
    return true;
}

bool raw_values_read(struct raw_values *values, const uint8_t *payload, size_t size)
{
    struct cursor cursor = cursor_over(payload, size, NULL);
    *values = (struct raw_values){0};
    return cursor_read_varint(&cursor, &values->machine) && read_registers(&cursor, values) &&
           read_stack(&cursor, values) && read_strings(&cursor, values);
}

const struct raw_string *raw_values_string(const struct raw_values *values, uint64_t address)
{
    for (size_t index = 0; index < values->string_count; index++)
        if (values->strings[index].address == address)
            return &values->strings[index];
    return NULL;
}

#include "preload/script/python/code.h"

enum { INSTRUCTION_SIZE = 2, UTF8_MAX = 4 };

typedef void destructor(void *object);

_Atomic uint32_t python_code_ages[1 << CODE_AGE_BITS];

static destructor *original_destructor;

static destructor *_Atomic *destructor_slot(void)
{
    return (void *)((char *)python.api.code_type + python.layout.type_dealloc);
}

static void destroy_code(void *code)
{
    ++*python_code_age(code);
    original_destructor(code);
}

/* Another tool's destructor that has come since calls ours, so ours must not call that one. */
void python_code_watch(void)
{
    destructor *present = *destructor_slot();
    if (!original_destructor || module_has_code_at(python.module, (uintptr_t)present))
        original_destructor = present;
    if (present == original_destructor)
        *destructor_slot() = destroy_code;
}

void python_code_unwatch(void)
{
    if (*destructor_slot() == destroy_code)
        *destructor_slot() = original_destructor;
}

/* PyCode_Addr2Line is not used, as it reads tables that a tracing thread may be filling. */
struct line_table {
    const uint8_t *next, *end;
    int32_t line;
};

/* 3.9: pairs of a step in the bytecode, and the step in lines that holds from there on. */
static int32_t line_by_steps(struct line_table table, size_t offset)
{
    for (size_t start = 0; table.next + 1 < table.end && (start += table.next[0]) <= offset; table.next += 2)
        table.line += (int8_t)table.next[1];
    return table.line;
}

/* 3.10: pairs of a length of bytecode, and the step to its line. */
static int32_t line_by_ranges(struct line_table table, size_t offset)
{
    for (size_t end = 0; table.next + 1 < table.end; table.next += 2) {
        bool has_line = (int8_t)table.next[1] != INT8_MIN;
        table.line += has_line ? (int8_t)table.next[1] : 0;
        if ((end += table.next[0]) > offset)
            return has_line ? table.line : 0;
    }
    return 0;
}

/* Six bits a byte, the lowest first, and the sign in the lowest of all. */
static int32_t signed_number_at(const uint8_t *next, const uint8_t *end)
{
    uint32_t number = 0;
    for (unsigned shift = 0; next < end && shift < 32; shift += 6) {
        number |= (uint32_t)(*next & 63) << shift;
        if (!(*next++ & 64))
            break;
    }
    return number & 1 ? -(int32_t)(number >> 1) : (int32_t)(number >> 1);
}

/* From 3.11 on: only an entry's first byte has its top bit set. It goes on with four bits for the entry's
 * form, and three for its number of instructions less one. */
static int32_t line_by_locations(struct line_table table, size_t offset)
{
    enum { SAME_LINE = 10, TWO_LINES_ON = 12, NO_LOCATION = 15 };
    for (size_t end = 0; table.next < table.end; table.next++) {
        if (!(*table.next & 128))
            continue;
        int32_t form = *table.next >> 3 & 15;
        if (form > SAME_LINE && form != NO_LOCATION)
            table.line +=
                form <= TWO_LINES_ON ? form - SAME_LINE : signed_number_at(table.next + 1, table.end);
        if ((end += ((*table.next & 7) + (size_t)1) * INSTRUCTION_SIZE) > offset)
            return form == NO_LOCATION ? 0 : table.line;
    }
    return 0;
}

uint32_t python_code_line(const char *code, size_t offset)
{
    const struct python_layout *layout = &python.layout;
    const char *bytes = python_pointer_at(code, layout->code.line_table);
    const uint8_t *start = (const uint8_t *)bytes + layout->object.bytes;
    struct line_table table = {start, start + python_word_at(bytes, layout->object.size),
                               python_int_at(code, layout->code.first_line)};
    int32_t line = layout->minor >= 11   ? line_by_locations(table, offset)
                   : layout->minor == 10 ? line_by_ranges(table, offset)
                                         : line_by_steps(table, offset);
    return line > 0 ? (uint32_t)line : 0;
}

/* Python keeps the bytes of a path that are not UTF-8 as U+DC80 to U+DCFF. */
static char *put_character(char *next, uint32_t character)
{
    if (character < 0x80 || character - 0xdc80 < 0x80) {
        *next = (char)character;
        return next + 1;
    }
    unsigned more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *next++ = (char)(0xff80 >> more | character >> 6 * more);
    while (more-- > 0)
        *next++ = (char)(0x80 | (character >> 6 * more & 63));
    return next;
}

static void copy_string(char *text, size_t capacity, const char *string)
{
    enum { KIND_MASK = 7, IS_COMPACT = 8, IS_ASCII = 16 };
    const struct python_layout *layout = &python.layout;
    uint32_t state = (uint32_t)python_int_at(string, layout->string.state) >> layout->string.kind_shift;
    const void *units = !(state & IS_COMPACT) ? python_pointer_at(string, layout->string.other_text)
                        : state & IS_ASCII    ? string + layout->string.ascii_text
                                              : string + layout->string.other_text;
    size_t length = units ? python_word_at(string, layout->object.size) : 0;
    char *next = text;
    for (size_t i = 0; i < length && next + UTF8_MAX < text + capacity; i++)
        next = put_character(next, (state & KIND_MASK) == 1   ? ((const uint8_t *)units)[i]
                                   : (state & KIND_MASK) == 2 ? ((const uint16_t *)units)[i]
                                                              : ((const uint32_t *)units)[i]);
    *next = 0;
}

struct script_function *python_code_function(const char *code, struct python_names *names)
{
    const struct python_layout *layout = &python.layout;
    names->file[0] = '@';
    copy_string(names->file + 1, sizeof names->file - 1, python_pointer_at(code, layout->code.file));
    copy_string(names->function, sizeof names->function, python_pointer_at(code, layout->code.name));
    return script_function_called(script_chunk_of(names->file),
                                  (uint32_t)python_int_at(code, layout->code.first_line), names->function);
}

/* Reads perf maps: a line of "address size name" for each piece of code, with numbers in hexadecimal. */
#include "decoder/read/scripts/jit_code.h"

static bool read_number(const char **text, uint64_t *number)
{
    char *end;
    *text += strspn(*text, " \t");
    if (!g_ascii_isxdigit(**text))
        return false;
    *number = g_ascii_strtoull(*text, &end, 16);
    *text = end;
    return *end == ' ' || *end == '\t';
}

static bool read_line(struct jit_code *code, char *line)
{
    struct jit_piece piece = {0};
    const char *rest = g_strchomp(line);
    if (!read_number(&rest, &piece.address) || !read_number(&rest, &piece.size))
        return *line == 0;
    piece.name = g_string_chunk_insert_const(code->strings, rest + strspn(rest, " \t"));
    g_array_append_val(code->pieces, piece);
    return true;
}

/* A name may hold a newline, so a line that makes no sense does not end the file. */
bool jit_code_read_perf_map(struct jit_code *code, struct cursor cursor)
{
    bool intact = true;
    for (const uint8_t *end;
         cursor_left(&cursor) && (end = memchr(cursor.next, '\n', cursor_left(&cursor)));) {
        size_t size = (size_t)(end - cursor.next);
        g_autofree char *line = g_strndup((const char *)cursor.next, size);
        if (!read_line(code, line) && intact)
            intact = error_at(&cursor, "a line is not \"address size name\"");
        cursor_skip(&cursor, size + 1);
    }
    return intact;
}

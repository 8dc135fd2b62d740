#include "decoder/report/source_text.h"

#include <inttypes.h>

#include "decoder/base/text.h"

const char *source_short_path(const char *path)
{
    g_autofree char *directory = g_get_current_dir();
    size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

GPtrArray *source_text_read(const char *path, size_t last_line, struct problems *problems)
{
    GPtrArray *text = g_ptr_array_new_with_free_func(g_free);
    struct error error;
    g_autoptr(GPtrArray) lines = text_read_lines(path, &error);
    if (!lines && g_file_test(path, G_FILE_TEST_EXISTS))
        problems_add_note(problems, "%s", error.message);
    if (lines && lines->len < last_line)
        problems_add_note(problems, "%s has changed: it ends at line %u, but had code at line %zu.", path,
                          lines->len, last_line);
    for (size_t i = 0; lines && i < lines->len; i++)
        g_ptr_array_add(text, text_expand_tabs(lines->pdata[i]));
    return text;
}

void source_add_position(struct table *table, const char *file, uint32_t line, const char *module)
{
    if (file && line)
        table_add_cell(table, STYLE_POSITION, "%s:%" PRIu32, source_short_path(file), line);
    else
        table_add_cell(table, STYLE_POSITION, "%s", source_short_path(file ? file : module ? module : ""));
}

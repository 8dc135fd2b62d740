#include "decoder/report/pack_report.h"

#include "decoder/base/table.h"
#include "decoder/base/units.h"

static const char *const content_words[] = {"nothing", "names", "lines"};

void pack_print(const struct pack *pack)
{
    struct table *table = table_new();
    table_add_column(table, "size", COLUMN_NUMBER);
    table_add_column(table, "stored", COLUMN_TEXT);
    table_add_column(table, "module", COLUMN_PATH);
    uint64_t bytes = pack->source_bytes;
    size_t count = 0;
    for (size_t i = 0; i < pack->modules->len; i++) {
        const struct packed_module *row = &g_array_index(pack->modules, struct packed_module, i);
        table_add_cell(table, STYLE_PLAIN, "%s", units_size(row->bytes).text);
        table_add_cell(table, row->content == PACKED_NOTHING ? STYLE_BAD : STYLE_PLAIN, "%s",
                       content_words[row->content]);
        table_add_cell(table, STYLE_POSITION, "%s", row->module->path);
        bytes += row->bytes;
        count += row->content != PACKED_NOTHING;
    }
    table_print(table);
    terminal_newline();
    terminal_print(STYLE_HEADING, "Packed %zu of %u module%s", count, pack->modules->len,
                   units_plural(pack->modules->len));
    if (pack->wants_source)
        terminal_print(STYLE_HEADING, " and %zu source file%s", pack->sources, units_plural(pack->sources));
    terminal_line(STYLE_PLAIN, " (%s) into %s", units_size(bytes).text, pack->run_directory);
}

void pack_json(struct json *json, const struct pack *pack)
{
    json_string(json, "directory", pack->run_directory);
    json_unsigned(json, "sources", pack->sources);
    json_begin_array(json, "modules");
    for (size_t i = 0; i < pack->modules->len; i++) {
        const struct packed_module *row = &g_array_index(pack->modules, struct packed_module, i);
        json_begin_object(json, NULL);
        json_string(json, "module", row->module->path);
        json_string(json, "stored", content_words[row->content]);
        json_unsigned(json, "bytes", row->bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

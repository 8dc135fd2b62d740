#include "decoder/report/coverage/who_ran_report.h"

#include <inttypes.h>

#include "decoder/base/units.h"
#include "decoder/report/caveats.h"
#include "decoder/report/source_text.h"

void who_ran_print(const struct who_ran *answer, size_t limit)
{
    size_t count = answer->runners->len;
    terminal_print(STYLE_POSITION, "%s:%" PRIu32, source_short_path(answer->file->path), answer->line->line);
    if (answer->line->count == 0) {
        terminal_line(STYLE_PLAIN, " never ran.");
        return;
    }
    terminal_line(STYLE_PLAIN, " ran in %s process%s.", units_count(count).text, count == 1 ? "" : "es");
    terminal_newline();
    struct table *table = table_new();
    table_add_column(table, "count", COLUMN_NUMBER);
    table_add_column(table, "pid", COLUMN_NUMBER);
    table_add_column(table, "command", COLUMN_TEXT);
    for (size_t i = 0; i < MIN(count, limit); i++) {
        struct line_runner runner = g_array_index(answer->runners, struct line_runner, i);
        table_add_cell(table, STYLE_PLAIN, "%s", units_count(runner.count).text);
        table_add_cell(table, STYLE_DIM, "%" PRIu32, runner.process->pid);
        table_add_cell(table, STYLE_PLAIN, "%s", source_short_path(runner.process->command));
    }
    table_print(table);
    caveats_print_left_out(count, limit, "row", "coverage");
}

void who_ran_json(struct json *json, const struct who_ran *answer, size_t limit)
{
    json_string(json, "file", answer->file->path);
    json_unsigned(json, "line", answer->line->line);
    json_unsigned(json, "count", answer->line->count);
    json_begin_array(json, "processes");
    for (size_t i = 0; i < MIN(answer->runners->len, limit); i++) {
        struct line_runner runner = g_array_index(answer->runners, struct line_runner, i);
        json_begin_object(json, NULL);
        json_unsigned(json, "pid", runner.process->pid);
        json_string(json, "command", runner.process->command);
        json_unsigned(json, "count", runner.count);
        json_end_object(json);
    }
    json_end_array(json);
}

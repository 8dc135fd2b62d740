#include "decoder/report/diff/comparison_report.h"

#include <inttypes.h>
#include <math.h>

#include "decoder/base/table.h"
#include "decoder/report/caveats.h"
#include "decoder/report/source_text.h"
#include "decoder/symbols/names.h"

enum { MAX_LINES_SHOWN = 5 };

static struct short_text value_text(const struct comparison_field *field, double value)
{
    switch (field->unit) {
    case UNIT_BYTES:
        return units_size(value);
    case UNIT_NANOSECONDS:
        return units_duration(value);
    case UNIT_PERCENT:
        return units_percent(value, 100);
    default:
        return units_count(value);
    }
}

struct short_text comparison_change_text(const struct comparison_field *field, double change)
{
    struct short_text result = {"0"};
    if (change != 0)
        g_snprintf(result.text, sizeof result.text, "%c%s", change > 0 ? '+' : '-',
                   value_text(field, fabs(change)).text);
    return result;
}

static void add_change(struct table *table, const struct comparison_field *field, double change)
{
    double badness = change * field->worse;
    enum style style = badness > 0   ? STYLE_BAD
                       : badness < 0 ? STYLE_GOOD
                       : change != 0 ? STYLE_PLAIN
                                     : STYLE_DIM;
    table_add_cell(table, style, "%s", comparison_change_text(field, change).text);
}

static void print_totals(const struct comparison *comparison)
{
    struct comparison_row totals = comparison_totals(comparison);
    struct table *table = table_new();
    table_add_column(table, comparison->type->name, COLUMN_TEXT);
    table_add_column(table, "old", COLUMN_NUMBER);
    table_add_column(table, "new", COLUMN_NUMBER);
    table_add_column(table, "change", COLUMN_NUMBER);
    table_add_column(table, "", COLUMN_NUMBER);
    for (size_t i = 0; i < comparison->field_count; i++) {
        const struct comparison_field *field = &comparison->type->fields[i];
        double old = totals.old->values[i], change = comparison_change(&totals, i);
        table_add_cell(table, STYLE_PLAIN, "%s", field->heading);
        table_add_cell(table, STYLE_PLAIN, "%s", value_text(field, old).text);
        table_add_cell(table, STYLE_PLAIN, "%s", value_text(field, totals.new->values[i]).text);
        add_change(table, field, change);
        if (old > 0 && change != 0 && field->unit != UNIT_PERCENT)
            table_add_cell(table, STYLE_DIM, "%+.1f%%", 100 * change / old);
        else
            table_add_cell(table, STYLE_DIM, "%s", "");
    }
    table_print(table);
}

static void append_lines(GString *text, const char *label, const GArray *lines)
{
    if (!lines || lines->len == 0)
        return;
    g_string_append_printf(text, "%s%s", text->len ? "; " : "", label);
    for (size_t i = 0; i < MIN(lines->len, MAX_LINES_SHOWN); i++)
        g_string_append_printf(text, "%s %" PRIu32, i ? "," : "", g_array_index(lines, uint32_t, i));
    if (lines->len > MAX_LINES_SHOWN)
        g_string_append(text, ", ...");
}

static void add_position(struct table *table, const struct comparison_row *row)
{
    const struct frame *frame = row->new ? &row->new->frame : &row->old->frame;
    g_autofree char *name = name_shorten(frame->function);
    table_add_cell(table, STYLE_PLAIN, "%s", name);
    source_add_position(table, frame->file, frame->line, frame->module);

    g_autoptr(GString) remark = g_string_new(!row->old ? "new" : !row->new ? "gone" : "");
    append_lines(remark, "no longer ran", row->lost);
    append_lines(remark, "now ran", row->gained);
    append_lines(remark, "lost a branch on", row->lost_branches);
    if (remark->len == 0 && row->old && row->old->frame.line != frame->line && row->old->frame.line)
        g_string_printf(remark, "was line %" PRIu32, row->old->frame.line);
    table_add_cell(table, STYLE_DIM, "%s", remark->str);
}

void comparison_print(const struct comparison *comparison, size_t limit)
{
    print_totals(comparison);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    bool is_shown[COMPARISON_MAX_FIELDS] = {true};
    for (size_t i = 0; i < comparison->rows->len; i++) {
        struct comparison_row *row = &g_array_index(comparison->rows, struct comparison_row, i);
        if (!comparison_row_changed(comparison, row))
            continue;
        for (size_t field = 0; changed->len < limit && field < comparison->field_count; field++)
            is_shown[field] |=
                comparison->type->fields[field].is_in_rows && comparison_change(row, field) != 0;
        g_ptr_array_add(changed, row);
    }
    terminal_newline();
    if (changed->len == 0) {
        terminal_line(STYLE_PLAIN, "No place has changed.");
        return;
    }

    struct table *table = table_new();
    for (size_t field = 0; field < COMPARISON_MAX_FIELDS; field++) {
        if (is_shown[field])
            table_add_column(table, comparison->type->fields[field].heading, COLUMN_NUMBER);
    }
    table_add_column(table, "function", COLUMN_PATH);
    table_add_column(table, "where", COLUMN_PATH);
    table_add_column(table, "", COLUMN_TEXT);
    for (size_t i = 0; i < MIN(changed->len, limit); i++) {
        for (size_t field = 0; field < COMPARISON_MAX_FIELDS; field++) {
            if (is_shown[field])
                add_change(table, &comparison->type->fields[field],
                           comparison_change(changed->pdata[i], field));
        }
        add_position(table, changed->pdata[i]);
    }
    table_print(table);
    caveats_print_left_out(changed->len, limit, "place", "");
}

static void write_value(struct json *json, const struct comparison *comparison, size_t index, double value)
{
    const struct comparison_field *field = &comparison->type->fields[index];
    if (index >= comparison->field_count)
        json_null(json, field->name);
    else if (field->unit == UNIT_PERCENT)
        json_double(json, field->name, value);
    else
        json_signed(json, field->name, llround(value));
}

static void write_side(struct json *json, const char *key, const struct comparison *comparison,
                       const struct compared_item *item)
{
    if (!item) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    if (item->frame.function)
        frame_json(json, &item->frame);
    for (size_t i = 0; i < comparison->type->field_count; i++)
        write_value(json, comparison, i, item->values[i]);
    json_end_object(json);
}

static void write_figures(struct json *json, const struct comparison *comparison,
                          const struct comparison_row *row)
{
    write_side(json, "old", comparison, row->old);
    write_side(json, "new", comparison, row->new);
    json_begin_object(json, "change");
    for (size_t i = 0; i < comparison->type->field_count; i++)
        write_value(json, comparison, i, comparison_change(row, i));
    json_end_object(json);
}

static void write_lines(struct json *json, const char *key, const GArray *lines)
{
    if (!lines) {
        json_null(json, key);
        return;
    }
    json_begin_array(json, key);
    for (size_t i = 0; i < lines->len; i++)
        json_unsigned(json, NULL, g_array_index(lines, uint32_t, i));
    json_end_array(json);
}

void comparison_json(struct json *json, const struct comparison *comparison, size_t limit)
{
    struct comparison_row totals = comparison_totals(comparison);
    json_begin_object(json, comparison->type->name);
    json_begin_object(json, "totals");
    write_figures(json, comparison, &totals);
    json_end_object(json);
    json_begin_array(json, "rows");
    for (size_t i = 0; i < MIN(comparison->rows->len, limit); i++) {
        const struct comparison_row *row = &g_array_index(comparison->rows, struct comparison_row, i);
        json_begin_object(json, NULL);
        frame_json(json, row->new ? &row->new->frame : &row->old->frame);
        write_figures(json, comparison, row);
        if (comparison->type == &comparison_types[COMPARE_COVERAGE]) {
            write_lines(json, "lost_lines", row->lost);
            write_lines(json, "gained_lines", row->gained);
            write_lines(json, "lost_branch_lines", row->lost_branches);
        }
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

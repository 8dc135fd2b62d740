#include "decoder/report/calls/calls_waits.h"

#include "decoder/base/units.h"
#include "decoder/report/calls/calls_words.h"
#include "decoder/report/calls/wait_words.h"
#include "decoder/report/caveats.h"

enum { SHOWN_HOLDERS = 3 };

static const struct wait_row *row_at(const struct call_waits *waits, size_t index)
{
    return &g_array_index(waits->rows, struct wait_row, index);
}

void calls_append_waited_for(GString *text, const struct wait_row *row, struct symbols *symbols)
{
    if (row->longest.lock)
        wait_append_lock(text, &row->longest, symbols);
    else if (row->longest.kind == WAIT_PROCESSOR)
        g_string_append(text, "(preempted)");
    else if (row->function && row->function != row->caller)
        g_string_append(text, symbols_short_name(symbols, row->function->function));
}

static void add_row(struct table *table, const struct wait_row *row, struct symbols *symbols)
{
    const struct call_wait *wait = &row->longest;
    g_autoptr(GString) text = g_string_new(NULL);
    calls_add_duration_cell(table, row->total_ns);
    calls_add_count_cell(table, STYLE_PLAIN, row->waits);
    calls_add_duration_cell(table, wait->ns);
    table_add_cell(table, STYLE_DIM, "%s%s", wait_kind_name(wait->kind), wait->is_guessed ? "?" : "");
    calls_append_waited_for(text, row, symbols);
    table_add_cell(table, STYLE_PLAIN, "%s", text->str);
    g_string_truncate(text, 0);
    if (row->caller && wait->kind != WAIT_PROCESSOR)
        calls_append_function(text, symbols, row->caller);
    else if (!row->function && wait->kind != WAIT_PROCESSOR)
        g_string_append(text, "(no measured call)");
    table_add_cell(table, STYLE_POSITION, "%s", text->str);
}

static void print_rows(const struct call_waits *waits, size_t first, size_t count, size_t limit)
{
    struct table *table = table_new();
    table_add_column(table, "total", COLUMN_NUMBER);
    table_add_column(table, "waits", COLUMN_NUMBER);
    table_add_column(table, "longest", COLUMN_NUMBER);
    table_add_column(table, "kind", COLUMN_TEXT);
    table_add_column(table, "lock or call", COLUMN_TEXT);
    table_add_column(table, "in", COLUMN_TEXT);
    for (size_t index = 0; index < MIN(count, limit); index++)
        add_row(table, row_at(waits, first + index), waits->profile->symbols);
    table_print(table);
    caveats_print_left_out(count, limit, "row", "");
}

static void print_holders(const struct call_waits *waits, size_t limit)
{
    struct symbols *symbols = waits->profile->symbols;
    for (size_t index = 0, shown = 0; index < MIN(waits->delaying_count, limit) && shown < SHOWN_HOLDERS;
         index++) {
        const struct call_wait *wait = &row_at(waits, index)->longest;
        if (!wait->lock)
            continue;
        g_autoptr(GString) text = g_string_new(NULL);
        wait_append_state(text, wait, symbols);
        wait_append_holder(g_string_append(text, ": "), wait, symbols);
        if (shown++ == 0)
            terminal_newline();
        terminal_paragraph(STYLE_PLAIN, "At %.6f s thread %u spent %s %s.", (double)wait->start / 1e9,
                           recording_thread(waits->profile->recording, row_at(waits, index)->thread)->tid,
                           units_duration((double)wait->ns).text, text->str);
    }
}

void calls_print_waits(const struct call_waits *waits, size_t limit)
{
    size_t idle_count = waits->rows->len - waits->delaying_count;
    if (waits->delaying_count) {
        terminal_line(STYLE_HEADING, "Waits that delayed work: %s",
                      units_duration((double)waits->delaying_ns).text);
        print_rows(waits, 0, waits->delaying_count, limit);
        print_holders(waits, limit);
    } else {
        terminal_line(STYLE_HEADING, "No wait that delayed work was seen.");
    }
    if (idle_count) {
        terminal_newline();
        terminal_line(STYLE_HEADING, "Idle, to judge by where they are: %s",
                      units_duration((double)waits->idle_ns).text);
        print_rows(waits, waits->delaying_count, idle_count, limit);
    }
}

static void json_rows(struct json *json, const char *key, const struct call_waits *waits, size_t first,
                      size_t count)
{
    json_begin_array(json, key);
    for (size_t index = first; index < first + count; index++) {
        const struct wait_row *row = row_at(waits, index);
        bool has_place = row->longest.kind != WAIT_PROCESSOR;
        json_begin_object(json, NULL);
        json_string(json, "kind", wait_kind_name(row->longest.kind));
        json_string(json, "lock_name", wait_lock_name(&row->longest, waits->profile->symbols));
        json_string(json, "function", has_place && row->function ? row->function->function : NULL);
        json_string(json, "caller", has_place && row->caller ? row->caller->function : NULL);
        json_unsigned(json, "waits", row->waits);
        json_unsigned(json, "total_ns", row->total_ns);
        calls_json_thread(json, waits->profile->recording, row->thread);
        wait_json(json, "longest", &row->longest, waits->profile->symbols);
        wait_json_holder(json, &row->longest);
        json_end_object(json);
    }
    json_end_array(json);
}

void calls_json_waits(struct json *json, const struct call_waits *waits, size_t limit)
{
    json_rows(json, "waits", waits, 0, MIN(waits->delaying_count, limit));
    json_rows(json, "idle_waits", waits, waits->delaying_count,
              MIN(waits->rows->len - waits->delaying_count, limit));
}

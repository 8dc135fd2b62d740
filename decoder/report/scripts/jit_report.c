#include "decoder/report/scripts/jit_report.h"

#include "decoder/base/table.h"
#include "decoder/base/units.h"

static void add_position(struct table *table, enum style style, struct trace_position position)
{
    if (position.file && position.line)
        table_add_cell(table, style, "%s:%u", position.file, position.line);
    else
        table_add_cell(table, style, "%s", position.file ?: position.function ?: "?");
}

static void print_sites(const GArray *sites, size_t limit)
{
    struct table *table = table_new();
    table_add_column(table, "aborts", COLUMN_NUMBER);
    table_add_column(table, "at", COLUMN_PATH);
    table_add_column(table, "reason", COLUMN_TEXT);
    table_add_column(table, "trace from", COLUMN_PATH);
    table_add_column(table, "since", COLUMN_TEXT);
    for (size_t i = 0; i < MIN(limit, sites->len); i++) {
        const struct jit_abort_site *site = &g_array_index(sites, struct jit_abort_site, i);
        table_add_cell(table, STYLE_PLAIN, "%s", units_count(site->aborts).text);
        add_position(table, STYLE_POSITION, site->position);
        table_add_cell(table, STYLE_PLAIN, "%s", site->reason);
        add_position(table, STYLE_DIM, site->start);
        table_add_cell(table, site->compiled_later ? STYLE_GOOD : STYLE_WARNING, "%s",
                       site->compiled_later ? "compiled" : "not compiled");
    }
    table_print(table);
    if (sites->len > limit)
        terminal_line(STYLE_DIM, "and %s more", units_count(sites->len - limit).text);
}

void jit_print_summary(const struct jit_profile *profile, size_t limit)
{
    terminal_line(STYLE_HEADING, "JIT: %s trace%s compiled, %s attempt%s aborted, %s flush%s",
                  units_count(profile->compiled).text, units_plural(profile->compiled),
                  units_count(profile->aborted).text, units_plural(profile->aborted),
                  units_count(profile->flushes).text, profile->flushes == 1 ? "" : "es");
    if (profile->sites->len)
        print_sites(profile->sites, limit);
}

static void add_attempt(struct table *table, const struct trace_event *event)
{
    table_add_cell(table, STYLE_PLAIN, "%u", event->number);
    if (!event->parent)
        table_add_cell(table, STYLE_DIM, "-");
    else if (event->exit < 0)
        table_add_cell(table, STYLE_PLAIN, "%u/stitch", event->parent);
    else
        table_add_cell(table, STYLE_PLAIN, "%u/%d", event->parent, event->exit);
    add_position(table, STYLE_POSITION, event->start);
    if (event->ending == TRACE_ENDED_COMPILED) {
        table_add_cell(table, STYLE_GOOD, "compiled");
        table_add_cell(table, STYLE_PLAIN, "%s", "");
    } else {
        table_add_cell(table, STYLE_WARNING, "%s", event->abort_reason);
        add_position(table, STYLE_PLAIN, event->abort);
    }
}

static void add_flush(struct table *table)
{
    static const char *const cells[] = {"", "", "", "all traces flushed", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_add_cell(table, STYLE_BAD, "%s", cells[i]);
}

static uint32_t pid_of(const struct jit_profile *profile, const struct trace_event *event)
{
    return recording_process(profile->recording, event->process)->pid;
}

void jit_print_traces(const struct jit_profile *profile, size_t limit)
{
    const GArray *events = profile->events;
    bool shows_pid = profile->recording->processes->len > 1;
    struct table *table = table_new();
    table_add_column(table, "time", COLUMN_NUMBER);
    if (shows_pid)
        table_add_column(table, "pid", COLUMN_NUMBER);
    table_add_column(table, "trace", COLUMN_NUMBER);
    table_add_column(table, "parent/exit", COLUMN_TEXT);
    table_add_column(table, "start", COLUMN_PATH);
    table_add_column(table, "result", COLUMN_TEXT);
    table_add_column(table, "aborted at", COLUMN_PATH);
    for (size_t i = 0; i < MIN(limit, events->len); i++) {
        const struct trace_event *event = &g_array_index(events, struct trace_event, i);
        table_add_cell(table, STYLE_DIM, "%s", units_duration(event->time).text);
        if (shows_pid)
            table_add_cell(table, STYLE_DIM, "%u", pid_of(profile, event));
        if (event->ending == TRACE_ENDED_FLUSH)
            add_flush(table);
        else
            add_attempt(table, event);
    }
    table_print(table);
    if (events->len > limit)
        terminal_line(STYLE_DIM, "and %s more; --traces lists them all",
                      units_count(events->len - limit).text);
}

static void position_json(struct json *json, struct trace_position position)
{
    json_string(json, "function", position.function);
    json_string(json, "file", position.file);
    json_unsigned_or_null(json, "line", position.line);
}

static void begin_event(struct json *json, const struct jit_profile *profile, const struct trace_event *event)
{
    json_begin_object(json, NULL);
    json_unsigned(json, "time_ns", event->time);
    json_unsigned(json, "pid", pid_of(profile, event));
}

static void attempt_json(struct json *json, const struct trace_event *event)
{
    json_unsigned(json, "trace", event->number);
    position_json(json, event->start);
    json_unsigned_or_null(json, "parent", event->parent);
    if (event->parent && event->exit >= 0)
        json_signed(json, "exit", event->exit);
    else
        json_null(json, "exit");
    json_string(json, "abort_reason", event->abort_reason);
    json_string(json, "abort_file", event->abort.file);
    json_unsigned_or_null(json, "abort_line", event->abort.line);
}

static void events_json(struct json *json, const struct jit_profile *profile, bool wants_flushes,
                        size_t limit)
{
    json_begin_array(json, wants_flushes ? "flushes" : "rows");
    for (unsigned i = 0; i < profile->events->len && limit > 0; i++) {
        const struct trace_event *event = &g_array_index(profile->events, struct trace_event, i);
        if ((event->ending == TRACE_ENDED_FLUSH) != wants_flushes)
            continue;
        begin_event(json, profile, event);
        if (!wants_flushes)
            attempt_json(json, event);
        json_end_object(json);
        limit--;
    }
    json_end_array(json);
}

static void site_json(struct json *json, const struct jit_abort_site *site)
{
    json_begin_object(json, NULL);
    position_json(json, site->position);
    json_string(json, "abort_reason", site->reason);
    json_unsigned(json, "aborts", site->aborts);
    json_string(json, "start_file", site->start.file);
    json_unsigned_or_null(json, "start_line", site->start.line);
    json_bool(json, "compiled_later", site->compiled_later);
    json_end_object(json);
}

void jit_json_summary(struct json *json, const struct jit_profile *profile, size_t limit)
{
    json_begin_object(json, "totals");
    json_unsigned(json, "compiled", profile->compiled);
    json_unsigned(json, "aborted", profile->aborted);
    json_unsigned(json, "flushes", profile->flushes);
    json_end_object(json);
    events_json(json, profile, false, limit);
    json_begin_array(json, "aborts");
    for (size_t i = 0; i < MIN(limit, profile->sites->len); i++)
        site_json(json, &g_array_index(profile->sites, struct jit_abort_site, i));
    json_end_array(json);
    events_json(json, profile, true, limit);
}

const struct next_step jit_next_step = {"jit", "", "why traces were aborted"};

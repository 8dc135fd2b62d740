#include "decoder/report/combined/annotation_report.h"

#include <math.h>

#include "decoder/base/terminal.h"
#include "decoder/base/units.h"
#include "decoder/report/source_text.h"

enum gutter_column { RUNS, ALLOCATIONS, LIVE, CALLS, TOTAL_TIME, SELF_TIME, COLUMN_COUNT };

static const char *const headings[] = {"runs", "allocs", "live", "calls", "total", "self"};

/* A column that would be empty has no width. */
struct gutter {
    int widths[COLUMN_COUNT];
    int number_width;
};

static struct short_text cell_text(const struct annotated_line *line, enum gutter_column column)
{
    static const struct short_text empty;
    switch (column) {
    case RUNS:
        return line->has_count ? units_count(line->count) : empty;
    case ALLOCATIONS:
        return line->cost.allocations > 0 ? units_count(line->cost.allocations) : empty;
    case LIVE:
        return line->cost.allocations > 0 ? units_size(line->cost.live_bytes) : empty;
    case CALLS:
        return line->calls.calls ? units_count(line->calls.calls) : empty;
    default:
        return line->calls.calls
                   ? units_duration(column == SELF_TIME ? line->calls.self_ns : line->calls.total_ns)
                   : empty;
    }
}

static enum style cell_style(const struct annotated_line *line, enum gutter_column column)
{
    if (column == RUNS)
        return line->count ? STYLE_GOOD : STYLE_BAD;
    return column == LIVE && line->cost.live_bytes > 0 ? STYLE_WARNING : STYLE_PLAIN;
}

static struct gutter measure(const struct annotation *annotation, size_t last_line)
{
    struct gutter gutter = {.number_width = MAX(3, snprintf(NULL, 0, "%zu", last_line))};
    for (size_t i = 0; i < annotation->lines->len; i++) {
        for (unsigned column = 0; column < COLUMN_COUNT; column++) {
            int width =
                strlen(cell_text(&g_array_index(annotation->lines, struct annotated_line, i), column).text);
            if (width > 0)
                gutter.widths[column] = MAX(gutter.widths[column], MAX(width, (int)strlen(headings[column])));
        }
    }
    return gutter;
}

static void print_line(const struct gutter *gutter, const struct annotated_line *line, const char *text)
{
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        if (gutter->widths[column])
            terminal_print(cell_style(line, column), "%*s  ", gutter->widths[column],
                           cell_text(line, column).text);
    }
    terminal_print(STYLE_DIM, "%*u: ", gutter->number_width, line->line);
    terminal_line(STYLE_PLAIN, "%s", text);
}

void annotation_print(const struct annotation *annotation, struct problems *problems)
{
    const struct annotated_line *lines = (const struct annotated_line *)annotation->lines->data;
    size_t count = annotation->lines->len, last_line = count ? lines[count - 1].line : 0, next = 0;
    g_autoptr(GPtrArray) text = source_text_read(annotation->source, last_line, problems);
    struct gutter gutter = measure(annotation, MAX(last_line, text->len));

    terminal_line(STYLE_POSITION, "%s", annotation->path);
    if (annotation->is_sampled)
        terminal_line(STYLE_WARNING, "Allocations were sampled: their figures are estimates.");
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        if (gutter.widths[column])
            terminal_print(STYLE_HEADING, "%*s  ", gutter.widths[column], headings[column]);
    }
    terminal_line(STYLE_HEADING, "%*s", gutter.number_width + 1, "line");
    for (uint32_t number = 1; number <= text->len; number++) {
        struct annotated_line blank = {.line = number};
        print_line(&gutter, next < count && lines[next].line == number ? &lines[next++] : &blank,
                   text->pdata[number - 1]);
    }
    for (; next < count; next++)
        print_line(&gutter, &lines[next], "");
}

static void write_line(struct json *json, const struct annotation *annotation,
                       const struct annotated_line *line)
{
    json_begin_object(json, NULL);
    json_unsigned(json, "line", line->line);
    if (line->has_count)
        json_unsigned(json, "count", line->count);
    else
        json_null(json, "count");
    const char *const keys[] = {"allocations", "bytes", "live_bytes"};
    const double values[] = {line->cost.allocations, line->cost.bytes, line->cost.live_bytes};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (annotation->has_heap)
            json_signed(json, keys[i], llround(values[i]));
        else
            json_null(json, keys[i]);
    }
    json_end_object(json);
}

void annotation_json(struct json *json, const struct annotation *annotation)
{
    json_string(json, "file", annotation->path);
    json_bool(json, "estimated", annotation->is_sampled);
    json_begin_array(json, "lines");
    for (size_t i = 0; i < annotation->lines->len; i++)
        write_line(json, annotation, &g_array_index(annotation->lines, struct annotated_line, i));
    json_end_array(json);
    json_begin_array(json, "functions");
    for (size_t i = 0; i < annotation->functions->len; i++) {
        const struct call_function *function = annotation->functions->pdata[i];
        json_begin_object(json, NULL);
        json_string(json, "function", function->definition->function);
        json_unsigned(json, "line", function->definition->line);
        json_unsigned(json, "calls", function->figures.calls);
        json_unsigned(json, "total_ns", function->figures.total_ns);
        json_unsigned(json, "self_ns", function->figures.self_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

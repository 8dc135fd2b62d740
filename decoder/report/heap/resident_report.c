#include "decoder/report/heap/resident_report.h"

#include <math.h>

#include "decoder/base/table.h"
#include "decoder/base/units.h"
#include "decoder/report/caveats.h"
#include "decoder/report/heap/heap_position.h"

void resident_print_readings(const struct heap_profile *profile)
{
    double highest = profile->highest_reading.resident_bytes;
    if (highest <= 0 || profile->is_narrowed || profile->is_mappings ||
        running_processes_are_read(profile->running))
        return;
    if (highest > profile->largest_process_bytes)
        terminal_paragraph(STYLE_DIM,
                           "Resident size: up to %s in one process (%u). The highest sum, %s, counts shared "
                           "pages once for each process.",
                           units_size(profile->largest_process_bytes).text,
                           recording_process(profile->recording, profile->largest_process)->pid,
                           units_size(highest).text);
    else
        terminal_paragraph(STYLE_DIM, "Resident size: %s at its highest reading, %s at the last.",
                           units_size(highest).text, units_size(profile->last_reading.resident_bytes).text);
}

static void print_heading(const struct heap_profile *profile, const struct breakdown *breakdown)
{
    struct short_text size = units_size(breakdown->resident_bytes);
    if (breakdown->process == NO_PROCESS)
        terminal_paragraph(STYLE_HEADING, "Resident now: %s, with shared pages counted once.", size.text);
    else
        terminal_paragraph(STYLE_HEADING, "Resident in process %u at %s: %s.",
                           recording_process(profile->recording, breakdown->process)->pid,
                           units_duration((double)breakdown->time).text, size.text);
}

static void print_parts(const struct breakdown *breakdown)
{
    struct table *table = table_new();
    table_add_column(table, "", COLUMN_NUMBER);
    table_add_column(table, "", COLUMN_NUMBER);
    table_add_column(table, "", COLUMN_TEXT);
    for (enum resident_part part = 0; part < PART_COUNT; part++) {
        double bytes = round(breakdown->parts[part]);
        const struct part_words *words = &resident_part_words[part];
        if (bytes <= 0 && part != PART_LIVE)
            continue;
        table_add_cell(table, STYLE_HEADING, "  %s", units_size(bytes).text);
        table_add_cell(table, STYLE_DIM, "%s", units_percent(bytes, breakdown->resident_bytes).text);
        table_add_cell(table, STYLE_PLAIN, "%s%s%s", words->name, *words->meaning ? ": " : "",
                       words->meaning);
    }
    table_print(table);
    if (breakdown->absent_live_bytes >= MAX(breakdown->parts[PART_LIVE] / 100, 1))
        terminal_paragraph(STYLE_DIM,
                           "Another %s of live blocks is not resident: never touched, or swapped out.",
                           units_size(breakdown->absent_live_bytes).text);
    if (breakdown->swapped_bytes > 0)
        terminal_paragraph(STYLE_DIM, "Swapped out: %s more.", units_size(breakdown->swapped_bytes).text);
    if (breakdown->unplaced)
        terminal_paragraph(STYLE_WARNING, "%s", breakdown_unplaced_text(breakdown->unplaced));
}

static void print_pins(const struct heap_profile *profile, const GArray *lines, size_t limit)
{
    struct table *table = table_new();
    table_add_column(table, "pinned", COLUMN_NUMBER);
    table_add_column(table, "survivors", COLUMN_NUMBER);
    table_add_column(table, "their size", COLUMN_NUMBER);
    table_add_column(table, "line", COLUMN_TEXT);
    for (guint index = 0; index < MIN(lines->len, limit); index++) {
        const struct pinning_line *line = &g_array_index(lines, struct pinning_line, index);
        g_autofree char *position = heap_position_with_function(profile->symbols, line->frame);
        table_add_cell(table, STYLE_HEADING, "%s", units_size(line->sum.pinned_bytes).text);
        table_add_cell(table, STYLE_PLAIN, "%s", units_count(line->sum.blocks).text);
        table_add_cell(table, STYLE_PLAIN, "%s", units_size(line->sum.bytes).text);
        table_add_cell(table, STYLE_POSITION, "%s", position);
    }
    table_print(table);
    caveats_print_left_out(lines->len, limit, "line", "");
}

void resident_print_breakdown(const struct heap_profile *profile, const struct heap_folding *folding,
                              size_t limit)
{
    const struct breakdown *breakdown = heap_resident_breakdown(profile);
    if (!breakdown) {
        terminal_paragraph(STYLE_WARNING, "The resident size cannot be broken down: %s.",
                           heap_resident_why_unmeasured(profile));
        return;
    }
    print_heading(profile, breakdown);
    print_parts(breakdown);
    g_autoptr(GArray) lines = heap_resident_pinning_lines(profile, folding, breakdown);
    if (lines->len == 0)
        return;
    terminal_newline();
    terminal_paragraph(heap_resident_is_fragmented(profile, breakdown) ? STYLE_BAD : STYLE_PLAIN,
                       "The allocator cannot give back %s of the free space, because of these blocks:",
                       units_size(breakdown->pinned_bytes).text);
    print_pins(profile, lines, limit);
}

static void json_parts(struct json *json, const struct breakdown *breakdown)
{
    json_begin_array(json, "parts");
    for (enum resident_part part = 0; part < PART_COUNT; part++) {
        json_begin_object(json, NULL);
        json_string(json, "kind", resident_part_words[part].field);
        json_string(json, "text", resident_part_words[part].name);
        json_double(json, "bytes", round(breakdown->parts[part]));
        json_end_object(json);
    }
    json_end_array(json);
}

void resident_json_breakdown(struct json *json, const struct heap_profile *profile,
                             const struct heap_folding *folding, size_t limit,
                             void (*write_frame)(void *context, const struct frame *frame), void *context)
{
    const struct breakdown *breakdown = heap_resident_breakdown(profile);
    if (!breakdown) {
        json_null(json, "breakdown");
        return;
    }
    json_begin_object(json, "breakdown");
    json_unsigned_or_null(json, "pid",
                          breakdown->process == NO_PROCESS
                              ? 0
                              : recording_process(profile->recording, breakdown->process)->pid);
    json_unsigned(json, "time_ns", breakdown->time);
    json_double(json, "resident_bytes", breakdown->resident_bytes);
    json_double(json, "swapped_bytes", breakdown->swapped_bytes);
    json_double(json, "absent_live_bytes", round(breakdown->absent_live_bytes));
    json_double(json, "pinned_bytes", round(breakdown->pinned_bytes));
    json_bool(json, "fragmented", heap_resident_is_fragmented(profile, breakdown));
    json_string(json, "why_unknown", breakdown_unplaced_text(breakdown->unplaced));
    json_parts(json, breakdown);
    g_autoptr(GArray) lines = heap_resident_pinning_lines(profile, folding, breakdown);
    json_begin_array(json, "pins");
    for (guint index = 0; index < MIN(lines->len, limit); index++) {
        const struct pinning_line *line = &g_array_index(lines, struct pinning_line, index);
        json_begin_object(json, NULL);
        json_begin_array(json, "frames");
        write_frame(context, line->frame);
        json_end_array(json);
        json_double(json, "pinned_bytes", round(line->sum.pinned_bytes));
        json_double(json, "blocks", line->sum.blocks);
        json_double(json, "bytes", line->sum.bytes);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

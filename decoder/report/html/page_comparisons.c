#include <math.h>

#include "decoder/base/units.h"
#include "decoder/report/html/page_data.h"

static void write_fields(struct json *json, const struct comparison *comparison)
{
    static const char *const units[] = {[UNIT_COUNT] = "count",
                                        [UNIT_BYTES] = "bytes",
                                        [UNIT_NANOSECONDS] = "time",
                                        [UNIT_PERCENT] = "percent"};
    json_begin_array(json, "fields");
    for (size_t index = 0; index < comparison->field_count; index++) {
        const struct comparison_field *field = &comparison->type->fields[index];
        json_begin_object(json, NULL);
        json_string(json, "name", field->name);
        json_string(json, "heading", field->heading);
        json_string(json, "unit", units[field->unit]);
        json_signed(json, "worse", field->worse);
        json_bool(json, "inRows", field->is_in_rows);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_values(struct json *json, const char *key, const struct comparison *comparison,
                         const struct compared_item *item)
{
    if (!item) {
        json_null(json, key);
        return;
    }
    json_begin_array(json, key);
    for (size_t index = 0; index < comparison->field_count; index++)
        json_double(json, NULL,
                    comparison->type->fields[index].unit == UNIT_PERCENT ? item->values[index]
                                                                         : round(item->values[index]));
    json_end_array(json);
}

static void write_lines(struct json *json, const char *key, const GArray *lines)
{
    json_begin_array(json, key);
    for (guint index = 0; lines && index < lines->len; index++)
        json_unsigned(json, NULL, g_array_index(lines, uint32_t, index));
    json_end_array(json);
}

/* What has gone has no source to open. */
static int64_t file_of(struct page *page, const struct compared_item *now)
{
    if (!now)
        return -1;
    return now->file ? page_files_use_counted(&page->files, now->file)
                     : page_files_use(&page->files, now->frame.file, now->frame.module);
}

static void write_row(struct page *page, const struct comparison *comparison,
                      const struct comparison_row *row)
{
    struct json *json = &page->json;
    const struct frame *frame = row->new ? &row->new->frame : &row->old->frame;
    json_begin_object(json, NULL);
    page_write_name(json, "name", symbols_short_name(page->frames.current, frame->function));
    json_string(json, "path", frame->file ? frame->file : frame->module);
    json_signed(json, "file", file_of(page, row->new));
    json_unsigned(json, "line", frame->line);
    json_unsigned(json, "oldLine", row->old ? row->old->frame.line : 0);
    write_values(json, "old", comparison, row->old);
    write_values(json, "new", comparison, row->new);
    write_lines(json, "lost", row->lost);
    write_lines(json, "gained", row->gained);
    write_lines(json, "lostBranches", row->lost_branches);
    json_end_object(json);
}

static void write_comparison(struct page *page, const struct comparison *comparison)
{
    struct json *json = &page->json;
    json_begin_object(json, NULL);
    json_string(json, "kind", comparison->type->name);
    write_fields(json, comparison);
    write_values(json, "old", comparison, &comparison->old_totals);
    write_values(json, "new", comparison, &comparison->new_totals);
    size_t changed = 0, limit = page->limits.rows / 3;
    json_begin_array(json, "rows");
    for (guint index = 0; index < comparison->rows->len; index++) {
        const struct comparison_row *row = &g_array_index(comparison->rows, struct comparison_row, index);
        if (comparison_row_changed(comparison, row) && changed++ < limit)
            write_row(page, comparison, row);
    }
    json_end_array(json);
    json_end_object(json);
    if (changed > limit)
        page_note_pruned(page, "The changes in %s list the first %s of %s places; libtrace diff has all.",
                         comparison->type->name, units_count((double)limit).text,
                         units_count((double)changed).text);
}

void page_write_comparisons(struct page *page)
{
    json_begin_array(&page->json, "comparisons");
    for (enum comparison_kind kind = 0; kind < COMPARISON_KIND_COUNT; kind++)
        if (page->contents->comparisons[kind])
            write_comparison(page, page->contents->comparisons[kind]);
    json_end_array(&page->json);
}

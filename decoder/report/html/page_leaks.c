#include "decoder/analysis/heap/leak_rows.h"
#include "decoder/base/units.h"
#include "decoder/report/heap/heap_json.h"
#include "decoder/report/html/page_data.h"

enum { MAX_CALLERS = 4, MAX_FREE_PLACES = 4 };

static void write_loss(struct page *page, const struct heap_rows *rows, const struct heap_row *row)
{
    struct json *json = &page->json;
    g_autofree char *text = leak_lost_text(rows, row), *freed = leak_freed_text(rows, row);
    json_string(json, "text", text);
    json_string(json, "freed", freed);
    const struct frame *callers[MAX_CALLERS];
    size_t count = leak_row_callers(rows, row, callers, MAX_CALLERS);
    json_begin_array(json, "callers");
    for (size_t index = 0; index < count; index++)
        page_write_frame(page, NULL, callers[index]);
    json_end_array(json);
    g_autoptr(GArray) places = leak_row_freed_at(rows, row);
    json_begin_array(json, "freedAt");
    for (guint index = 0; index < MIN(places->len, MAX_FREE_PLACES); index++)
        page_write_frame(page, NULL, g_array_index(places, struct free_place, index).frame);
    json_end_array(json);
}

static void write_owner(struct page *page, const struct heap_rows *rows, const struct heap_row *row)
{
    page_write_frame(page, "lostWith", leak_row_owner(rows, row));
}

static void write_path(struct page *page, const struct heap_rows *rows, const struct heap_row *row)
{
    struct json *json = &page->json;
    const struct site_reach *holder = leak_row_holder(rows, row);
    json_bool(json, "growing", heap_growth_is_warning(row->growth));
    if (!holder) {
        json_null(json, "path");
        return;
    }
    g_autofree char *text = leak_holder_text(rows, holder),
                    *root = leak_root_text(rows->profile, &holder->root);
    json_begin_object(json, "path");
    json_string(json, "kind", leak_root_kind_name(holder->root.kind));
    json_string(json, "holder", root);
    json_double(json, "blocks", leak_row_path_reach(rows, row, text).blocks);
    json_begin_array(json, "steps");
    for (guint index = 0; index < holder->steps->len; index++) {
        const struct holder_step *step = &g_array_index(holder->steps, struct holder_step, index);
        page_write_frame(page, NULL,
                         step->stack ? frame_walk_frame(rows->profile, leak_step_walk(rows, step)) : NULL);
        if (step->precedes_gap)
            json_unsigned(json, NULL, PAGE_FRAME_PRUNED);
    }
    json_end_array(json);
    json_end_object(json);
}

typedef void detail_writer(struct page *page, const struct heap_rows *rows, const struct heap_row *row);

static void write_rows(struct page *page, const struct heap_rows *rows, const char *key,
                       const GPtrArray *listed, detail_writer *write_detail)
{
    guint limit = page->limits.rows / 3;
    json_begin_array(&page->json, key);
    for (guint index = 0; index < MIN(listed->len, limit); index++) {
        const struct heap_row *row = listed->pdata[index];
        json_begin_object(&page->json, NULL);
        page_write_frame(page, "frame", row->frame);
        heap_json_reach(&page->json, &row->cost);
        write_detail(page, rows, row);
        json_end_object(&page->json);
    }
    json_end_array(&page->json);
    if (listed->len > limit)
        page_note_pruned(page, "The table of %s blocks has the first %s of %s lines.", key,
                         units_count(limit).text, units_count(listed->len).text);
}

/* The rows with indirect blocks, or with held ones. They last until the next sort. */
static GPtrArray *rows_with(struct heap_rows *rows, enum heap_sort sort)
{
    GPtrArray *listed = g_ptr_array_new();
    heap_rows_sort(rows, sort);
    for (struct heap_row *row = rows->items; row < rows->items + rows->count; row++)
        if ((sort == HEAP_SORT_HELD ? row->cost.held_blocks : row->cost.indirect_blocks) > 0)
            g_ptr_array_add(listed, row);
    return listed;
}

void page_write_leaks(struct page *page)
{
    struct heap_rows *rows = page->scope->profiles.heap.rows;
    if (!rows || !heap_profile_is_scanned(rows->profile)) {
        json_null(&page->json, "leaks");
        return;
    }
    json_begin_object(&page->json, "leaks");
    heap_json_reach(&page->json, &rows->profile->totals);
    heap_json_scans(&page->json, rows->profile->reach);
    g_autoptr(GPtrArray) indirect = rows_with(rows, HEAP_SORT_LOST), lost = leak_rows_lost(rows);
    write_rows(page, rows, "lost", lost, write_loss);
    write_rows(page, rows, "indirect", indirect, write_owner);
    g_autoptr(GPtrArray) held = rows_with(rows, HEAP_SORT_HELD);
    write_rows(page, rows, "held", held, write_path);
    json_end_object(&page->json);
}

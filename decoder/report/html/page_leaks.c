#include "decoder/analysis/heap/leak_rows.h"
#include "decoder/base/units.h"
#include "decoder/report/heap/heap_json.h"
#include "decoder/report/html/page_data.h"

static void write_row(struct page *page, const struct heap_rows *rows, const struct heap_row *row)
{
    const struct site_reach *holder = leak_row_holder(rows, row);
    g_autofree char *path = holder ? leak_holder_text(rows, holder) : NULL,
                    *freed = leak_freed_text(rows, row);
    json_begin_object(&page->json, NULL);
    json_unsigned(&page->json, "frame", page_frames_use(&page->frames, rows->profile->symbols, row->frame));
    heap_json_reach(&page->json, &row->cost);
    json_string(&page->json, "holder", path);
    json_string(&page->json, "freed", freed);
    json_end_object(&page->json);
}

static void write_rows(struct page *page, struct heap_rows *rows, const char *key, enum heap_sort sort)
{
    heap_rows_sort(rows, sort);
    size_t count = 0;
    json_begin_array(&page->json, key);
    for (const struct heap_row *row = rows->items; row < rows->items + rows->count; row++) {
        const struct heap_cost *cost = &row->cost;
        double blocks =
            sort == HEAP_SORT_LOST ? cost->lost_blocks + cost->indirect_blocks : cost->held_blocks;
        if (blocks > 0 && count++ < PAGE_MAX_ROWS / 3)
            write_row(page, rows, row);
    }
    json_end_array(&page->json);
    if (count > PAGE_MAX_ROWS / 3)
        page_note_pruned(page, "The table of %s blocks has the first %d of %s lines.", key, PAGE_MAX_ROWS / 3,
                         units_count((double)count).text);
}

void page_write_leaks(struct page *page)
{
    struct heap_rows *rows = page->contents->profiles->heap.rows;
    if (!rows || !heap_profile_is_scanned(rows->profile)) {
        json_null(&page->json, "leaks");
        return;
    }
    json_begin_object(&page->json, "leaks");
    heap_json_reach(&page->json, &rows->profile->totals);
    heap_json_scans(&page->json, rows->profile->reach);
    write_rows(page, rows, "lost", HEAP_SORT_LOST);
    write_rows(page, rows, "held", HEAP_SORT_HELD);
    json_end_object(&page->json);
}

#include "decoder/report/html/page_data.h"

void page_note_pruned(struct page *page, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_ptr_array_add(page->pruned, g_strdup_vprintf(format, values));
    va_end(values);
}

void page_write_pruned(struct page *page)
{
    json_begin_array(&page->json, "pruned");
    for (unsigned index = 0; index < page->pruned->len; index++)
        json_string(&page->json, NULL, g_ptr_array_index(page->pruned, index));
    json_end_array(&page->json);
    g_ptr_array_set_size(page->pruned, 0);
}

void page_write_frame(struct page *page, const char *key, const struct frame *frame)
{
    json_unsigned_or_null(&page->json, key,
                          frame ? page_frames_use(&page->frames, page->frames.current, frame) : 0);
}

void page_write_frame_element(void *page, const struct frame *frame)
{
    page_write_frame(page, NULL, frame);
}

void page_write_own_problems(struct page *page, const struct problems *problems)
{
    GHashTable *shared = page_contents_whole(page->contents)->recording->problems.seen;
    bool is_complete = true;
    json_begin_array(&page->json, "problems");
    for (unsigned index = 0; index < problems->texts->len; index++) {
        if (g_hash_table_contains(shared, problems->texts->pdata[index]))
            continue;
        json_string(&page->json, NULL, problems->texts->pdata[index]);
        is_complete &= index >= problems->loss_count;
    }
    json_end_array(&page->json);
    json_bool(&page->json, "complete", is_complete);
}

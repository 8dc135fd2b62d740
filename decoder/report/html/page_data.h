/* The JSON that the page's script draws; page/data.d.ts describes it. Each function writes one field. */
#ifndef DECODER_REPORT_HTML_PAGE_DATA_H
#define DECODER_REPORT_HTML_PAGE_DATA_H

#include "decoder/report/html/page_contents.h"
#include "decoder/report/html/page_frames.h"

/* Tables keep this many rows. */
enum { PAGE_MAX_ROWS = 3000 };

struct page {
    const struct page_contents *contents;
    struct json json;
    struct page_frames frames;
    GPtrArray *pruned; /* char *: what was left out to keep the page small */
};

void page_note_pruned(struct page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

void page_write_heap(struct page *page);
void page_write_leaks(struct page *page);
void page_write_calls(struct page *page);
void page_write_coverage(struct page *page);
void page_write_jit(struct page *page);

/* After all of the above, which name the files. Text is embedded while it fits in `free_bytes` bytes. */
void page_write_files(struct page *page, size_t free_bytes);

#endif

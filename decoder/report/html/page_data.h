/* The JSON that the page's script draws; page/data.d.ts describes it. Each function writes one field. */
#ifndef DECODER_REPORT_HTML_PAGE_DATA_H
#define DECODER_REPORT_HTML_PAGE_DATA_H

#include "decoder/report/html/page_contents.h"
#include "decoder/report/html/page_frames.h"

/* How much of one scope is written. */
struct page_limits {
    uint32_t nodes;   /* of a flame graph */
    uint32_t rows;    /* of a table */
    uint32_t changes; /* over time, of the heap's graphs and table together */
    uint32_t counts;  /* of coverage: lines, outcomes and functions */
};

struct page {
    const struct page_contents *contents;
    const struct page_scope *scope; /* the one that is being written */
    struct page_limits limits;
    struct json json;
    struct page_files files;
    struct page_frames frames;
    GPtrArray *pruned; /* char *: what was left out to keep the page small, since page_write_pruned */
};

void page_note_pruned(struct page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
void page_write_pruned(struct page *page);

/* The frame's number, or null. It is of the present run. */
void page_write_frame(struct page *page, const char *key, const struct frame *frame);

/* The same for an element of an array, as other reports' writers take it. */
void page_write_frame_element(void *page, const struct frame *frame);

/* The fields `complete` and `problems`, of those that the whole recording does not have too. */
void page_write_own_problems(struct page *page, const struct problems *problems);

/* Of the scope. */
void page_write_heap(struct page *page);
void page_write_leaks(struct page *page);
void page_write_resident(struct page *page);
void page_write_calls(struct page *page);
void page_write_slow(struct page *page);
void page_write_coverage(struct page *page);
void page_write_jit(struct page *page);

void page_write_comparisons(struct page *page);

/* `run`, and `baseline` if there is one. */
void page_write_runs(struct page *page);

/* After all of the above, which name the files. Text is embedded while it fits in `free_bytes` bytes. */
void page_write_files(struct page *page, size_t free_bytes);

#endif

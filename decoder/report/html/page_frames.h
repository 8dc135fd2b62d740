/* Numbers for the frames and source files of a page. Only those that the page refers to are written, and a
 * function is the same in two builds if its name and its file's name are. */
#ifndef DECODER_REPORT_HTML_PAGE_FRAMES_H
#define DECODER_REPORT_HTML_PAGE_FRAMES_H

#include <glib.h>

#include "decoder/base/number_map.h"
#include "decoder/symbols/symbols.h"

/* Frame 0 stands for frames that were left out. */
enum { PAGE_FRAME_PRUNED = 0 };

struct page_frame {
    const struct frame *frame;
    struct symbols *symbols;
    uint32_t function; /* from 1 */
    uint32_t number;   /* on the page; 0 until it is used */
};

struct page_frames {
    const struct symbols *current; /* frames of any other are a baseline's: their lines may have moved */
    GArray *all;                   /* struct page_frame */
    GArray *used;                  /* uint32_t: indexes into `all`, in the page's order */
    struct number_map indexes;
    GHashTable *functions;
    GPtrArray *files; /* const char *, the most wanted first */
    GHashTable *file_numbers;
};

void page_frames_init(struct page_frames *frames, const struct symbols *current);
void page_frames_deinit(struct page_frames *frames);

/* A frame's index in `all`. */
uint32_t page_frames_add(struct page_frames *frames, struct symbols *symbols, const struct frame *frame);

/* Each puts the thing on the page, and gives its number there. */
uint32_t page_frames_use_index(struct page_frames *frames, uint32_t index);
uint32_t page_frames_use(struct page_frames *frames, struct symbols *symbols, const struct frame *frame);
uint32_t page_frames_use_file(struct page_frames *frames, const char *path);

void page_frames_write(struct page_frames *frames, struct json *json);

static inline struct page_frame *page_frames_at(const struct page_frames *frames, uint32_t index)
{
    return &g_array_index(frames->all, struct page_frame, index);
}

#endif

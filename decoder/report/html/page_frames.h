/* Numbers for the frames of a page. Frames are one if `heap --by line` takes them for one, and only those
 * that the page refers to are written. */
#ifndef DECODER_REPORT_HTML_PAGE_FRAMES_H
#define DECODER_REPORT_HTML_PAGE_FRAMES_H

#include "decoder/analysis/diff/comparison.h"
#include "decoder/base/number_map.h"
#include "decoder/report/html/page_files.h"

/* Frame 0 stands for frames that were left out. */
enum { PAGE_FRAME_PRUNED = 0 };

struct page_frame {
    const struct frame *frame;
    struct symbols *symbols;
    uint32_t function; /* the index of its function's first frame */
    uint32_t match;    /* of a baseline's function, in its first frame: the present function, or 0 */
    uint32_t number;   /* on the page; 0 until it is used */
};

struct page_frames {
    struct symbols *current; /* frames of any other are a baseline's: their lines may have moved */
    struct page_files *files;
    GArray *all;  /* struct page_frame */
    GArray *used; /* uint32_t: indexes into `all`, in the page's order */
    struct number_map by_address;
    GHashTable *by_line, *by_function;
};

void page_frames_init(struct page_frames *frames, struct symbols *current, struct page_files *files);
void page_frames_deinit(struct page_frames *frames);

/* A frame's index in `all`. The frame must outlast `frames`. */
uint32_t page_frames_add(struct page_frames *frames, struct symbols *symbols, const struct frame *frame);

/* Finds the baseline's functions in the present run: those in the comparison's rows as it pairs them, and
 * their callers by the same rule. Then replaces each index of a baseline's frame in `paths` by that of the
 * present frame on the same line of that function, where there is one. */
void page_frames_match(struct page_frames *frames, const struct comparison *comparison, GArray *paths);

/* Each puts the frame on the page, and gives its number there. */
uint32_t page_frames_use_index(struct page_frames *frames, uint32_t index);
uint32_t page_frames_use(struct page_frames *frames, struct symbols *symbols, const struct frame *frame);

/* The fields `frames` and `names`. */
void page_frames_write(struct page_frames *frames, struct json *json);

/* As a string, cut if it is very long. */
void page_write_name(struct json *json, const char *key, const char *name);

static inline struct page_frame *page_frames_at(const struct page_frames *frames, uint32_t index)
{
    return &g_array_index(frames->all, struct page_frame, index);
}

#endif

/* How far the heap's events of a running recording have been read. A recording that is opened with a bookmark
 * streams only later ones, and its processes, threads, locations and stacks keep the numbers that they had.
 * Closing the recording moves the bookmark on. */
#ifndef DECODER_READ_BOOKMARK_H
#define DECODER_READ_BOOKMARK_H

#include "decoder/read/recording.h"

/* Where reading goes on in one buffer: its blocks before `sequence` are done. */
struct buffer_position {
    uint64_t sequence;
    uint64_t heap_events; /* of that block, which have been read */
    /* Of that block, if it was open and has been read to the end that it had then; else 0. */
    uint32_t record_bytes, checksum;
};

struct marked_buffer {
    struct buffer_position start, reached;
};

struct marked_image {
    uint64_t resets, tick_rate;
    struct process process; /* as it was when the recording was last closed */
    uint64_t last_time;     /* of its events */
    bool has_own_work;      /* after the fork that would have made it a daemon's parent */
    struct number_map thread_numbers, buffer_numbers; /* from 1 */
    GArray *buffers;                                  /* struct marked_buffer */
};

struct bookmark {
    /* The recording does not go on from here, as after a reset, or when a ring has dropped unread events. Its
     * stream is then of no use: close it, which clears the bookmark, and open it again. */
    bool is_stale;
    bool is_set; /* streams leave out earlier events */
    struct interned interned;
    GArray *threads;   /* struct thread */
    GPtrArray *images; /* struct marked_image *, by process */
    struct number_map image_numbers;
};

/* Back to all zero, which is the start. No recording may be open with it. */
void bookmark_clear(struct bookmark *bookmark);

/* For recording_open and recording_close. */
void bookmark_lend(struct bookmark *bookmark, struct recording *recording);
void bookmark_check(struct bookmark *bookmark, const struct recording *recording);
void bookmark_move_on(struct bookmark *bookmark, struct recording *recording);

/* NULL if there is no bookmark, or the image is new to it. */
struct marked_image *bookmark_find_image(const struct bookmark *bookmark, uint64_t id);
struct marked_image *bookmark_add_image(struct bookmark *bookmark, uint64_t id);

/* Valid until another is asked for. */
struct marked_buffer *marked_image_buffer(struct marked_image *image, uint32_t buffer);

#endif

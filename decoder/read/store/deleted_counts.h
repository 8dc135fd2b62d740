/* The counters of the processes whose files a ring's budget has deleted: a run's RING_TOTALS_FILE. */
#ifndef DECODER_READ_STORE_DELETED_COUNTS_H
#define DECODER_READ_STORE_DELETED_COUNTS_H

#include "decoder/base/cursor.h"
#include "decoder/read/store/run.h"

struct deleted_total {
    uint64_t key, value_count;
    struct cursor runs;
};

struct deleted_counts {
    GBytes *file;
    GArray *totals; /* struct deleted_total */
    struct number_map
        images;    /* by id: some of those that are in the totals, and all of them whose files are there */
    bool is_whole; /* no deleted process had counts that are missing here */
};

/* Sets the run's `deleted_counts`, if it has any. Call it after the images and `deleted_processes` have been
 * read: the totals then hold whatever was gone by that time. */
void deleted_counts_load(struct run *run);
void deleted_counts_free(struct deleted_counts *counts);

/* Whether this region of an image that is still there is in the totals already. */
bool deleted_counts_hold(const struct run_image *image, const struct region *region);

/* A file of the run's directory whose first four bytes are the checksum of the rest, or NULL. */
GBytes *run_read_whole_file(const struct run *run, const char *name);

#endif

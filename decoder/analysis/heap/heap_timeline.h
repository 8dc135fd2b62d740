/* The heap over time, in slices of equal length: totals for each slice, and what each site changed in it.
 * Past a fixed number of changes neighbouring slices merge, so that memory stays bounded. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_TIMELINE_H
#define DECODER_ANALYSIS_HEAP_HEAP_TIMELINE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_SITE UINT32_MAX

enum { HEAP_MAX_SLICES = 256 };

/* Levels are those at the slice's end, over the processes then alive. */
struct heap_slice {
    double allocations, frees, bytes;
    double other_allocations, other_frees; /* of blocks that the options leave out */
    uint64_t last_time;                    /* of its last allocation, or 0 */
    double live_bytes;
    double highest_bytes;  /* the most that was live at any moment of the slice */
    double pool_bytes;     /* the part of live_bytes in the program's own pools */
    double mapped_bytes;   /* 0 unless mappings were recorded */
    double resident_bytes; /* the latest reading; 0 before the first */
};

/* A site's live bytes at the end of a slice are the sum of its `live_change` up to there. Blocks from before
 * `from` arrive in slice 0, and those of a process that ends before the last slice leave with it. */
struct heap_change {
    uint32_t site;
    uint32_t slice;
    double allocations, bytes, live_change;
    double until_highest; /* the part of live_change that came before the slice's highest moment was over */
    /* Bytes that left without being given back: in the middle of a realloc, or with a process that lived
     * through most of the run. Added to live_change, they give the change in what the site keeps. */
    double not_returned;
    double lowest; /* the least that this sum was after a free; INFINITY without one */
};

struct heap_timeline {
    uint64_t start_time, slice_ns;
    uint32_t slice_count;
    struct heap_slice slices[HEAP_MAX_SLICES];
    GArray *changes; /* struct heap_change, by site and then by slice; only where the site was active */
    GArray *firsts;  /* uint32_t: where each site's changes start, and the last one's end */
};

struct heap_changes {
    const struct heap_change *items;
    size_t count;
};

struct heap_changes heap_timeline_changes(const struct heap_timeline *timeline, uint32_t site);

/* The program's work: all its allocations, whichever the options select. */
static inline double heap_slice_work(const struct heap_slice *slice)
{
    return slice->allocations + slice->other_allocations;
}

static inline double heap_change_kept(const struct heap_change *change)
{
    return change->live_change + change->not_returned;
}

static inline uint64_t heap_timeline_end_of(const struct heap_timeline *timeline, uint32_t slice)
{
    return timeline->start_time + (slice + UINT64_C(1)) * timeline->slice_ns;
}

/* Building: append to `changes`, call heap_timeline_bound between slices, and finish once. */
void heap_timeline_init(struct heap_timeline *timeline, uint64_t start_time, uint64_t end_time);
void heap_timeline_deinit(struct heap_timeline *timeline);

void heap_timeline_copy(struct heap_timeline *copy, const struct heap_timeline *timeline);

/* Makes the slices reach `end_time`. Returns how often it had to join neighbours for that. */
unsigned heap_timeline_extend(struct heap_timeline *timeline, uint64_t end_time, uint32_t site_count);

/* Halves the number of slices if there are too many changes, and says whether it did. */
bool heap_timeline_bound(struct heap_timeline *timeline, uint32_t site_count);
void heap_timeline_finish(struct heap_timeline *timeline, uint32_t site_count);

#endif

/* One run of a program as the native reader holds it: its files, their images, and an index of the blocks.
 * Records are not kept: they are read again from the files whenever they are needed. */
#ifndef DECODER_READ_STORE_RUN_H
#define DECODER_READ_STORE_RUN_H

#include "decoder/read/store/chunk_scan.h"
#include "decoder/read/store/image.h"
#include "decoder/read/store/timebase.h"
#include "recorder/format/control_word.h"

struct block {
    const struct storage *storage;
    uint64_t position;     /* of its chunk */
    uint32_t stored_bytes; /* after the chunk's header; an open block's are its records */
    uint32_t record_bytes;
    uint32_t buffer;
    uint32_t thread;   /* index into the recording's threads, or NO_THREAD */
    bool is_kept;      /* by --keep-slowest: a checkpoint stands for it already */
    bool is_open;      /* still in its buffer */
    uint32_t checksum; /* of an open block */
    uint8_t *copy;     /* of an open block's records, if its process is running */
    struct block_header header;
};

/* struct image_status, checked and unpacked. A damaged word reads as 0. */
struct image_state {
    uint64_t buffer_count, region_count, ending, ending_us, stop, stop_us, lost_events;
    uint64_t control, control_us, reset_us, ring_extents, ring_head, ring_tail;
    uint64_t forks_recorded, forks_unrecorded, corrections;
};

struct run_image {
    struct image image;
    struct run *run;
    struct run_file *file;
    uint64_t id;
    uint64_t status_offset; /* of its struct image_status; 0 if that is lost */
    struct image_state state;
    bool is_running;
    uint64_t
        cut_ticks; /* if it runs, or is in a snapshot: later events are left out, so that all threads agree */

    GArray *chunks;      /* struct chunk */
    GArray *definitions; /* struct block */
    GArray *blocks;      /* struct block: events, by thread, level and order */
    GArray *all_blocks;  /* likewise, with those that the ring has kept beyond their turn */
    GArray *marks;       /* struct image_mark */
    struct ring *ring;   /* NULL unless it has stored blocks in one */

    struct image_short_calls *short_calls; /* NULL unless it has counted some */
    struct corrections *corrections;       /* of its counters by `libtrace control`, or NULL */

    struct marked_image *marked; /* in the recording's bookmark, if it has one */
    bool is_resumed;             /* the bookmark had it already */

    struct run_image *parent;
    uint64_t forks_found;
    bool was_waited_for;
    uint64_t tree_end_time; /* of it and the forks that carry on its program */
    struct process process; /* as the recording gets it, if `image.process` is not NO_PROCESS */
    uint32_t first_thread;
    unsigned open_lanes; /* while streaming */
};

struct image_mark {
    const char *name;
    uint64_t ticks;
};

struct run_file {
    struct storage storage;
    uint64_t size;
    uint64_t run_id;
    bool has_header;           /* an intact one, so run_id is known */
    bool is_misnamed;          /* its name is that of an image which it does not hold */
    bool is_locked;            /* by the image that created it, which therefore lives */
    uint64_t snapshot_ticks;   /* above 0: it is a copy of a running process's file as of then */
    uint64_t first_unreadable; /* the offset of the first bytes that are in no chunk and not zero, or 0 */
    uint64_t scanned_to;       /* chunks may still appear from here on */
    GPtrArray *images;         /* struct run_image *, which the run owns */
};

struct run {
    struct source source;
    char *directory;
    bool is_as_named; /* the run in the directory itself is meant, even if later ones lie below it */
    bool is_partial;  /* the rest of the tree was not asked for */
    bool has_grown;   /* by new processes, while it was being indexed */
    bool has_unknown_image;
    bool is_snapshot;
    bool has_kernel_clock; /* its ticks are CLOCK_MONOTONIC's */
    uint64_t opened_ticks;
    uint64_t cut_ticks;         /* if it runs, or is a snapshot: processes that started later are left out */
    uint64_t deleted_processes; /* by the ring's budget */
    struct deleted_counts *deleted_counts; /* NULL if there are none, or only some processes are wanted */
    GPtrArray *files;                      /* struct run_file * */
    GPtrArray *images;                     /* struct run_image *, parents first */
    struct timebase timebase;
    uint64_t held_bytes; /* of the blocks that lanes have loaded */
};

static inline struct run_image *run_image_of(const struct image *image)
{
    return (struct run_image *)image;
}

static inline struct run_image *run_image_at(const struct run *run, unsigned index)
{
    return g_ptr_array_index(run->images, index);
}

static inline struct block *block_at(const GArray *blocks, unsigned index)
{
    return &g_array_index(blocks, struct block, index);
}

static inline bool image_is_selected(const struct run_image *image)
{
    return image->image.process != NO_PROCESS;
}

/* Nanoseconds since the source's start. From the `defined` hooks on. */
uint64_t image_time(const struct image *image, uint64_t ticks);

/* From a definition record. Adds to the recording's marks, and an EVENT_MARK to the stream. */
void image_add_mark(struct image *image, const void *name, size_t size, uint64_t ticks);

/* When `control` last reset its counts, as image_time has it; 0 if it never did. */
uint64_t image_reset_time(const struct image *image);

/* Damage, told as "<file>: <text>". */
void image_add_damage(const struct run_image *image, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Of chunks that a count promises: "`missing` of `total` `what` cannot be found", and where they may be. */
void image_add_missing(const struct run_image *image, uint64_t missing, uint64_t total, const char *what,
                       const char *consequence);

#endif

/* The container: how a recording's files hold process images, buffers, blocks and regions.
 *
 *   file  := file_header chunk*
 *   chunk := chunk_header (image_status | buffer_header records | block_header frame | region)
 *
 * Little-endian. Chunks start at multiples of 8 and may have gaps between them, as a writer takes its
 * space first and can die before filling it. A reader finds the next chunk by magic and checksum, and
 * knows what is missing from counts, never from gaps: an image counts its buffers and regions, and a
 * buffer counts the blocks sealed from it. */
#ifndef RECORDER_FORMAT_FILE_H
#define RECORDER_FORMAT_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "recorder/format/kinds.h"

#define FORMAT_VERSION 2
#define FILE_MAGIC "libtrace"
#define CHUNK_MAGIC UINT32_C(0x6b6843f7)

/* An image's file is "<pid>-<image id in hex>.trace". A later run in a used directory is "run-<n>/". */
#define IMAGE_FILE_SUFFIX ".trace"

/* Of the files in the rewriter's cache, which are no part of a recording. */
#define CACHE_FILE_SUFFIX ".libtrace-copy"
#define LATER_RUN_PREFIX "run-"
/* "<key in hex>.layout" says what the counters mean whose regions have that key as their second label. */
#define LAYOUT_FILE_SUFFIX ".layout"
#define LAYOUT_FILE_NAME "%016llx" LAYOUT_FILE_SUFFIX
/* In a snapshot's directory: the rest of the tree was left out on purpose. */
#define SNAPSHOT_PARTIAL_FILE "partial"
/* In a run that `libtrace attach` began: detaching also takes the hooks out of its processes. */
#define ATTACHED_FILE "attached"
/* Beside it, while a process is recorded and does not have all its patches and probes yet. */
#define ATTACHING_FILE "attaching"

enum { CHUNK_ALIGNMENT = 8, BLOCK_MAX_RECORD_BYTES = 16 << 20 };

/* A 48-bit value that changes in place, with 16 check bits so that damage to it shows. */
typedef _Atomic uint64_t guarded_word;

struct file_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* of magic, version and run_id, in that order */
    uint64_t run_id;
    guarded_word allocated; /* the first byte that no writer has taken */
    guarded_word committed; /* a shorter file has been cut */
};

enum chunk_kind {
    CHUNK_IMAGE = 1,
    CHUNK_BUFFER = 2,
    CHUNK_BLOCK = 3,
    CHUNK_REGION = 4,
    CHUNK_RING = 5,
    CHUNK_CHECKPOINT = 6, /* within a ring's stream */
    CHUNK_SNAPSHOT = 7, /* a bare header, last in a copy; its image_id holds the ticks of the copy's moment */
    CHUNK_PACKED_REGION = 8,
    CHUNK_KEPT = 9, /* ring_records.h */
};

struct chunk_header {
    uint32_t magic;
    uint32_t checksum; /* of the rest of this header */
    uint64_t image_id; /* a file also holds the chunks of children that could not create their own */
    uint64_t size;     /* with this header, without padding */
    uint32_t kind;
    uint32_t number; /* of a buffer or region within its image, from 0; of a block, its buffer's */
};

/* One moment on three clocks. Records count ticks; anchors turn ticks into time. Where ticks are read from
 * CLOCK_MONOTONIC, the first two fields are equal. */
struct clock_anchor {
    uint64_t ticks;
    uint64_t monotonic_ns;
    uint64_t wall_ns;
};

enum image_origin { ORIGIN_FIRST, ORIGIN_FORK, ORIGIN_EXEC, ORIGIN_SPAWN };

struct image_identity {
    uint32_t checksum; /* of the rest of this structure */
    uint32_t origin;
    uint64_t parent_image_id; /* the image that forked, spawned or was replaced; 0 if unknown */
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t recorded; /* enum recorded_kind */
    uint32_t launch;   /* the parent image's number for this start (process_records.h); 0 if it has none */
    uint64_t sample_interval; /* 0: every allocation */
    uint64_t max_size;        /* 0: no ring */
    struct clock_anchor start;
};

enum image_ending {
    ENDING_NONE,
    ENDING_EXIT,
    ENDING_EXEC,
    ENDING_SIGNAL,  /* stored by `libtrace record` */
    ENDING_DETACHED /* the process went on, and let go of the file */
};

enum stop_reason {
    STOP_NONE,
    STOP_DISK_FULL,
    STOP_WRITE_FAILED,
    STOP_FILE_SIZE_LIMIT,
    STOP_NO_MEMORY,
    STOP_DESCRIPTOR_LOST,
    STOP_DELETED,
    STOP_SECCOMP,
};

enum control_state { CONTROL_RECORDING, CONTROL_STOPPED, CONTROL_DETACHED };

/* Mapped for the life of the image, so that a failure can be noted with no descriptor.
 *
 * While it lives, the image that created a file holds an exclusive flock on it. Any other image in the file
 * holds a POSIX write lock on the first byte of its image chunk. */
struct image_status {
    struct image_identity identity;
    guarded_word buffer_count; /* raised after the chunk is written */
    guarded_word region_count; /* likewise */
    guarded_word ending;       /* enum image_ending | exit status or signal << 8 */
    guarded_word ending_us;    /* since the start */
    guarded_word stop;         /* enum stop_reason | errno << 8 */
    guarded_word stop_us;      /* since the start */
    guarded_word lost_events;
    guarded_word control;      /* control_word.h; the controller writes it too */
    guarded_word control_us;   /* since the start: when it last changed */
    guarded_word reset_us;     /* likewise: the last reset */
    guarded_word ring_extents; /* these three: ring_records.h */
    guarded_word ring_head;
    guarded_word ring_tail;
    guarded_word forks_recorded;   /* raised by each forked child once it has an image */
    guarded_word forks_unrecorded; /* raised by each that could not get one */
    guarded_word corrections;      /* the controller's files of counter corrections for this image */
    uint64_t reserved[5];
};

/* Definitions are kept apart from events: they are read first, and a ring never drops them. */
enum block_channel { CHANNEL_EVENTS, CHANNEL_DEFINITIONS };

struct block_header {
    uint64_t sequence; /* among the blocks of its buffer, from 0 */
    uint64_t order;    /* among the event blocks of its thread and level, from 0 */
    uint32_t thread;   /* numbered within the image, as the kernel reuses its own ids */
    uint32_t tid;
    uint32_t pid;
    uint8_t channel;
    uint8_t level; /* above 0: written by a signal handler that interrupted the level below */
    uint16_t reserved;
    uint64_t control; /* the image's control word when the block began */
    struct clock_anchor start;
};

/* The block being filled; its records follow. It is stale once sealed_count has passed its sequence. */
struct buffer_header {
    guarded_word sealed_count;
    /* Record bytes in the low half; in the high half, the checksum of `block` and those bytes.
     * Stored after each record. 0 while the buffer holds no block. */
    _Atomic uint64_t fill;
    struct block_header block;
};

/* One zstd frame with the block's records follows. */
struct sealed_header {
    uint32_t checksum; /* of the rest of the chunk */
    uint32_t record_bytes;
    struct block_header block;
};

enum region_kind { REGION_COUNTERS = 1, REGION_RING_FIRST = 16 };

/* Memory that the target updates in place. Its chunk starts a page, and data follows this header. */
struct region_header {
    uint32_t checksum; /* of kind and labels */
    uint32_t kind;
    uint64_t labels[2];    /* their meaning depends on the kind */
    guarded_word contents; /* 1 << 32 | the data's checksum after an orderly exit, else 0 */
};

/* Stands in for the region of the same number, which may be gone. Its `contents` has the checksum of all that
 * follows it, and the values that are not 0 follow the structure:
 *
 *   runs := (values-skipped value)*      as varints */
struct packed_region_header {
    struct region_header region;
    uint64_t value_count;
};

#endif

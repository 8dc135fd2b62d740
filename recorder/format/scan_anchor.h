/* What a scan needs to know of the recorder, as it lies in the target's memory. The command reads it from
 * another process, so any change here takes a new SCAN_ANCHOR_VERSION. */
#ifndef RECORDER_FORMAT_SCAN_ANCHOR_H
#define RECORDER_FORMAT_SCAN_ANCHOR_H

#include "recorder/format/file.h"
#include "recorder/format/small_blocks.h"

enum {
    SCAN_ANCHOR_VERSION = 3,
    RANGE_TABLE_CAPACITY = 1 << 14,
    RANGE_UNIT_SHIFT = 12,
    RANGE_SIZE_BITS = 28,
    LIVE_BUCKET_SLOTS = 3,
    LIVE_SIZE_SHIFT = 24,
    LIVE_RESETS_SHIFT = 1
};

/* Each entry is 0, or start << RANGE_SIZE_BITS | size, both in units of 4 KiB. */
struct range_table {
    _Atomic uint32_t used;
    _Atomic uint32_t has_overflowed;
    _Atomic uint64_t entries[RANGE_TABLE_CAPACITY];
};

struct listed_module {
    struct listed_module *next;
    uint64_t start, end, bias; /* `end` is 0 while it is not loaded */
    uint64_t tls_id, tls_size;
    uint64_t content_hash;
    const char *path;
    const uint8_t *build_id;
    uint32_t path_size, build_id_size;
    uint32_t role; /* enum module_role */
};

struct listed_buffer {
    struct listed_buffer *next;
    const struct chunk_header *chunk; /* a struct buffer_header follows */
};

#define LIVE_POOL_KEY (UINT64_C(1) << 63)

/* A cache line of the ring's general table of live blocks. There are no tombstones: `passed_by` counts the
 * keys that went on to a later bucket. */
struct live_bucket {
    _Atomic uint64_t keys[LIVE_BUCKET_SLOTS]; /* the address, with LIVE_POOL_KEY for a pool's; 0 if empty */
    uint64_t details[LIVE_BUCKET_SLOTS];      /* size, resets and first_interval */
    uint32_t stacks[LIVE_BUCKET_SLOTS];
    _Atomic uint32_t passed_by;
};

/* Each live block is in one of the two. */
struct live_tables {
    struct small_blocks small;
    struct live_bucket *buckets;
    uint64_t bucket_count;
};

/* A Python that keeps objects with no pointer to them, or all zero. Its state counts as pointing to them. */
struct scan_python {
    uint64_t runtime_state, string_type, is_free_threaded;
};

struct scan_anchor {
    uint64_t image_id;
    uint32_t version;
    _Atomic uint32_t flags;             /* enum scan_flag */
    const _Atomic uint32_t *heap_flags; /* more of them */
    const _Atomic uint64_t *sampling_interval;
    const struct range_table *own_ranges, *allocator_ranges, *program_ranges;
    struct listed_module *_Atomic modules;
    struct listed_buffer *const *buffers;
    const struct live_tables *live_tables;
    int64_t resizing_offset; /* from the thread pointer, of a 32-bit count of reallocs under way */
    int64_t tid_offset;      /* likewise, of the C library's copy of the thread's id; 0 if unknown */
    struct scan_python python;
};

#endif

/* The bounded ring (LIBTRACE_MAX_SIZE). docs/format/ring.md has the whole picture.
 *
 * An image's CHUNK_RING chunks are extents of one size, numbered from 0. Together they hold a stream of
 * chunks: sealed event blocks and checkpoints. Position P of the stream is in extent P / size % ring_extents.
 * The bytes from ring_tail to ring_head are whole chunks; a tail above 0 is at a checkpoint.
 *
 * A checkpoint holds the totals of every block that came before it in the stream:
 *
 *   checkpoint := checksum(4 bytes, of the rest) ticks resets peak-bytes peak-ticks
 *                 count (buffer sequence blocks)*    each buffer's event blocks before that sequence
 *                 count point*                       how the heap stood at earlier times, oldest first
 *                 heap
 *                 count (function calls returns total-ticks self-ticks)*      the last four zigzagged
 *                 max-ticks*                         the longest call of each of those; may be absent
 *   point      := ticks resident-bytes floor heap      leaves out stacks with fewer live bytes than `floor`
 *   heap       := (mask stack amount*)* 0              mask: a bit for each enum ring_amount, and
 * RING_MASK_POOL amount     := zigzag(integer) << 1 | 1 double(8 bytes)
 *
 *   extended RING_SAMPLING := ticks interval   a definition: the live set outgrew the limit
 *
 * Under --keep-slowest one CHUNK_KEPT holds copies of blocks that are about to leave the stream, or have:
 *
 *   kept := count(a guarded word) (chunk | bytes in which no chunk starts)*      at least `count` chunks */
#ifndef RECORDER_FORMAT_RING_RECORDS_H
#define RECORDER_FORMAT_RING_RECORDS_H

#include "recorder/format/file.h"
#include "recorder/format/records.h"

/* In a run's directory. Eight bytes: how many ended processes' files have been deleted. */
#define RING_DELETED_FILE "deleted-processes"

/* In a run's directory: the counters of the deleted processes, added up by their regions' second label.
 *
 *   file := struct ring_totals_header image-id(8 bytes)* (key value-count string(runs))*
 *
 * It is written before those files are deleted, and replaced in one step, under the flock of
 * RING_DELETED_FILE. The ids are of the latest images that it holds, whose files may still be there. */
#define RING_TOTALS_FILE "deleted-counts"

struct ring_totals_header {
    uint32_t checksum; /* of the rest of the file */
    uint32_t id_count;
    uint64_t whole_files;   /* all of whose counts it holds */
    uint64_t partial_files; /* that had counts which it does not hold */
};

enum {
    RING_SAMPLING = EXTENDED_RING,
    RING_KEPT_SHARE = 4,
    RING_MASK_POOL = 0x80,
    RING_MAX_EXTENTS = 32,
    RING_MAX_POINTS = 32
};

enum ring_amount {
    AMOUNT_ALLOCATIONS,
    AMOUNT_REALLOCATIONS,
    AMOUNT_BYTES,
    AMOUNT_LIVE_BLOCKS,
    AMOUNT_LIVE_BYTES,
    AMOUNT_BYTES_VARIANCE,
    AMOUNT_LIVE_BYTES_VARIANCE,
    AMOUNT_COUNT
};

#endif
